"""What surrounds the 3D view. Text reaches the page only through `markup`, or as a label."""
