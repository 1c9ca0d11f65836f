"""Checking a recorded trajectory, with no robot and no graph."""
