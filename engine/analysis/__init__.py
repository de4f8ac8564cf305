"""What a model says of a recording: frame by frame, and as episodes."""
