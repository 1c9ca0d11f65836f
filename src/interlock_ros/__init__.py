"""Interlock as a ROS 2 graph: the five nodes, the client, and how they are started."""
