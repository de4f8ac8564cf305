"""Finding, following and aligning the faces in a recording."""
