"""Checking and certifying motion."""
