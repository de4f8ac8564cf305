"""Running jobs, in a worker or in a command's own process."""
