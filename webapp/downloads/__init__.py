"""Files that take a job to make from a recording: its overlay video and its OpenFace table."""
