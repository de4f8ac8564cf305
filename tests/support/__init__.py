"""What tests and benchmarks both need: installations, services, visitors and known answers."""
