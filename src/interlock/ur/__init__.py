"""Read-only ways in to a Universal Robots controller."""
