"""Self-organising maps: the SOM on a line, and the counter-propagation network on a torus."""
