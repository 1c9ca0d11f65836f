# The shipped UR5, with a small parallel gripper on its flange.
name: ur5_gripper
mounts:
  - robot: ur5
  - robot: parallel_gripper.urdf
    link: tool0
    pose: {rpy: [0.0, 0.0, 1.5708]}

joints:
  finger_joint: {max_acceleration: 2.0, home: 0.04}

grippers:
  - joint: finger_joint
    hand: gripper
    fingers: [left_finger, right_finger]
    open: 0.04
    closed: 0.0
