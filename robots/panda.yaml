# Franka Emika Panda with the Franka Hand. Position and velocity limits come from the URDF.
name: panda
description: package://example-robot-data/robots/panda_description/urdf/panda.urdf
srdf: package://example-robot-data/robots/panda_description/srdf/panda.srdf

# Franka's limits in rad/s², and its "ready" pose.
joints:
  panda_joint1: {max_acceleration: 15.0, home: 0.0}
  panda_joint2: {max_acceleration: 7.5, home: -0.785398}
  panda_joint3: {max_acceleration: 10.0, home: 0.0}
  panda_joint4: {max_acceleration: 12.5, home: -2.356194}
  panda_joint5: {max_acceleration: 15.0, home: 0.0}
  panda_joint6: {max_acceleration: 20.0, home: 1.570796}
  panda_joint7: {max_acceleration: 20.0, home: 0.785398}
  # Metres from the middle, for each finger. panda_finger_joint2 mimics it.
  panda_finger_joint1: {max_acceleration: 2.0, home: 0.04}

grippers:
  - joint: panda_finger_joint1
    hand: panda_hand
    fingers: [panda_leftfinger, panda_rightfinger]
    open: 0.04
    closed: 0.0

# How far a link may leave its path: metres at rest, and metres more for each m/s.
tracking: {at_rest: 0.001, per_speed: 0.01}
