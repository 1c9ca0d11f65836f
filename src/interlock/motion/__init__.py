"""Shaping chunks into motions, and running along them."""
