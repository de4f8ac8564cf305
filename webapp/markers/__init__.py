"""When each stimulus was shown: a study's marker tables, and where their rows land."""
