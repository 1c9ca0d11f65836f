"""What is known about the space around the robot."""
