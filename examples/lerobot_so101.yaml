# A LeRobot policy for an SO-101 that was recorded in degrees.
rate: 30

actions:
  - mode: joint_position
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    names: [shoulder_pan.pos, shoulder_lift.pos, elbow_flex.pos, wrist_flex.pos, wrist_roll.pos]
    units: deg
    offset: 0  # One for each joint, if your calibration's zero is not the URDF's.
  - mode: gripper
    joints: gripper
    names: gripper.pos
    saturation: [0, 100]
    # 0 to 100 spans the jaw's whole travel. The robot file's `open` is about half of that.
    closed: 0
    open: 50

observations:
  - name: observation.state
    source: joint_position
    order: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    shape: [6]
    units: deg
    bounds: [-180, 180]
    max_age: 0.1
  - name: observation.images.front
    shape: [3, 480, 640]
    bounds: [0, 1]
    max_age: 0.2
