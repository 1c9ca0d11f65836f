"""Scene and robot files."""
