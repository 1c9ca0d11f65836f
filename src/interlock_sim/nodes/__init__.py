"""The simulator on a ROS 2 graph."""
