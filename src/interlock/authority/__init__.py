"""Who may move the robot, and the proof of it."""
