"""A rover with a blade on loose soil, its mapper, and a scripted policy that grades."""
