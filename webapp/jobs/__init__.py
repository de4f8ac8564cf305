"""Long work: a row per job, run by a Celery worker or by the command that asked for it."""
