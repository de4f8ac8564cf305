"""A subject's videos and stills, and the faces read from them."""
