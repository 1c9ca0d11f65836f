# Universal Robots UR5, with a bare flange. Position and velocity limits come from the URDF.
name: ur5
description: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
srdf: package://example-robot-data/robots/ur_description/srdf/ur5.srdf

# The URDF gives no accelerations. These are a cautious choice, in rad/s².
joints:
  shoulder_pan_joint: {max_acceleration: 5.0, home: 0.0}
  shoulder_lift_joint: {max_acceleration: 5.0, home: -1.570796}
  elbow_joint: {max_acceleration: 5.0, home: 1.570796}
  wrist_1_joint: {max_acceleration: 5.0, home: -1.570796}
  wrist_2_joint: {max_acceleration: 5.0, home: -1.570796}
  wrist_3_joint: {max_acceleration: 5.0, home: 0.0}

tracking: {at_rest: 0.001, per_speed: 0.01}
