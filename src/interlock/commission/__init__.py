"""Bringing up a cell: inspect, init, survey, ready and shadow. Nothing here moves a robot."""
