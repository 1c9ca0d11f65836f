# An openpi policy trained on DROID. Its seven "velocities" in [-1, 1] are offsets of up to 0.2 rad
# from the measured position, for a soft controller that covers about a fifth of one in a tick.
rate: 15

actions:
  - mode: joint_delta
    joints: &arm
      [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6,
       panda_joint7]
    saturation: [-1, 1]
    scale: 0.2
    response: 0.22
  - mode: gripper
    joints: panda_finger_joint1
    open: 0
    closed: 1
    binary: true

observations:
  - {name: observation/joint_position, source: joint_position, order: *arm, shape: [7], max_age: 0.1}
  - name: observation/gripper_position
    source: joint_position
    order: panda_finger_joint1
    shape: [1]
    bounds: [-0.05, 1.05]
    max_age: 0.1
  - {name: observation/exterior_image_1_left, shape: [224, 224, 3], bounds: [0, 255], max_age: 0.2}
  - {name: observation/wrist_image_left, shape: [224, 224, 3], bounds: [0, 255], max_age: 0.2}
