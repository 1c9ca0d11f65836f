# The SO-101 follower arm, in radians. Position limits come from the URDF.
name: so101
description: package://example-robot-data/robots/so_arm_description/urdf/so101.urdf

# The URDF's 10 rad/s is more than its servos reach. These are a cautious choice.
joints:
  shoulder_pan: {max_velocity: 3.0, max_acceleration: 10.0}
  shoulder_lift: {max_velocity: 3.0, max_acceleration: 10.0}
  elbow_flex: {max_velocity: 3.0, max_acceleration: 10.0}
  wrist_flex: {max_velocity: 3.0, max_acceleration: 10.0}
  wrist_roll: {max_velocity: 3.0, max_acceleration: 10.0}
  gripper: {max_velocity: 3.0, max_acceleration: 10.0, home: 0.8}

# The fixed jaw is part of the hand.
grippers:
  - joint: gripper
    hand: gripper_link
    fingers: [gripper_link, moving_jaw_so101_v1_link]
    open: 0.8
    closed: -0.17

# One hull around the fixed jaw would fill the space between the jaws.
split: [gripper_link]

# Hobby servos sag and have backlash.
tracking: {at_rest: 0.003, per_speed: 0.02}
