"""A run's record, arranged so that any moment of it can be looked up. It knows nothing of viser."""
