"""The signed record of a run: writing it, verifying it, and learning from it."""
