"""A study's conversations, and the synchrony of their pairs."""
