# What Interlock needs of Nav2 (Jazzy or Kilted). Merge it into your own parameter file.
# No node, action or topic of Nav2's is renamed. Only the base's driver changes: see the end.

bt_navigator:
  ros__parameters:
    # Feedback comes once a loop, and 0.5 s without it is taken for a hung tree.
    bt_loop_duration: 10

planner_server:
  ros__parameters:
    GridBased:
      # No more than navigator.goal_tolerance in the scene.
      tolerance: 0.5

controller_server:
  ros__parameters:
    # A command is good for one lease (0.2 s), so a slower loop makes the base stutter.
    controller_frequency: 20.0
    progress_checker:
      # Longer than a handover and a short wait for an obstacle, or those start recoveries.
      movement_time_allowance: 10.0

velocity_smoother:
  ros__parameters:
    # Its silence for 0.15 s is taken to mean that it has drained.
    smoothing_frequency: 20.0
    # Its tail, this timeout and then the ramp to zero, must end within 1.7 s.
    velocity_timeout: 1.0
    max_velocity: [0.3, 0.0, 1.9]
    min_velocity: [-0.3, 0.0, -1.9]
    max_decel: [-2.5, 0.0, -3.2]

collision_monitor:
  ros__parameters:
    # navigator.command_topic in the scene.
    cmd_vel_out_topic: cmd_vel

# The base's driver must listen to base/cmd_vel (plant.velocity_topic), and not to cmd_vel.
# It must also brake by itself within base.command_timeout. With ros2_control:
diff_drive_controller:
  ros__parameters:
    cmd_vel_timeout: 0.25
