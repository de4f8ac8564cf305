"""The scripts that learn the shipped arrays from recordings with known answers: `make learn`."""
