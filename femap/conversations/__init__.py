"""Two people: who speaks when, and how their faces follow each other."""
