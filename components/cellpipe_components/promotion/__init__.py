"""A run and the registry: what it reuses, how it is recorded and registered, and the gate."""
