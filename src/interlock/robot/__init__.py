"""Robots: their kinematics, limits and convex parts."""
