"""The web application, its workers and its command line."""
