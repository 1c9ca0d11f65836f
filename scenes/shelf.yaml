# A Panda takes a carton from a cluttered table and stands it in a shelf.
# Lengths are metres and angles radians. The world's origin is the robot's base, on the table top.
robot: panda

# The robot only enters space that is known to be empty. It hides the space behind itself from the
# cameras, so say what you know: a little room around it at the start, and the air above the
# furniture. Anything that a camera then sees there overrides this.
start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}
  - {lower: [-0.35, -0.6, 0.3], upper: [0.8, 0.15, 0.5]}

# Two fixed cameras see the table from opposite sides, and each sees one inner wall of the shelf.
# The third rides on the hand. The sensing margin follows from the noise and errors declared here.
cameras:
  - name: left
    pose: {position: [-0.05, 0.5, 0.62], look_at: [0.55, 0.2, 0.22]}
    noise: 0.002            # depth sigma at 1 m
    position_error: 0.001   # how far out the calibration may be
    angle_error: 0.001
  - name: right
    pose: {position: [0.66, -0.46, 0.56], look_at: [0.48, 0.1, 0.2]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

# In this one box the fingers and what they hold may touch things, slowly. Nothing is declared for
# any object: Interlock infers the grasp, and takes the carton's shape from the cameras.
touch: {lower: [0.2, -0.5, -0.02], upper: [0.85, 0.75, 0.45]}

# The simulator alone reads the rest. Leave it out for a real robot.
sim:
  start: {panda_joint2: -0.5, panda_joint4: -2.3, panda_joint6: 2.0}
  cameras:   # 640×480 unless stated. The far camera has more pixels, as their size is margin.
    right: {width: 960, height: 720}
    wrist: {width: 424, height: 240, field_of_view: 1.5}

  # Boxes and cylinders stand on their origin. With a mass they are loose. `vary` is how far a
  # seed may move an object, and `frame` places one relative to another.
  objects:
    - name: room   # a camera clears space only in front of something that it can see
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: table
      box: [1.3, 1.5, 0.04]
      pose: {position: [0.35, 0.1, -0.04]}
      colour: [0.8, 0.68, 0.52]
    - name: carton
      box: [0.05, 0.04, 0.12]
      pose: {position: [0.58, -0.235, 0.0], rpy: [0.0, 0.0, -0.37]}
      vary: {x: 0.03, y: 0.04, yaw: 0.15}
      mass: 0.2
      colour: [0.95, 0.45, 0.15]
    - name: bottle
      cylinder: {radius: 0.03, length: 0.12}
      frame: carton
      pose: {position: [0.02, 0.107, 0.0]}
      vary: {x: 0.01, y: 0.003}
      mass: 0.4
      colour: [0.25, 0.6, 0.45]
    - name: tin
      cylinder: {radius: 0.035, length: 0.1}
      frame: carton
      pose: {position: [0.0, -0.108, 0.0]}
      vary: {x: 0.01, y: 0.003}
      mass: 0.3
      colour: [0.3, 0.5, 0.8]
    - name: book
      box: [0.16, 0.11, 0.035]
      pose: {position: [0.48, 0.08, 0.0]}
      vary: {x: 0.03, y: 0.02, yaw: 0.6}
      mass: 0.4
      colour: [0.6, 0.3, 0.45]
    - name: cupboard
      hollow: {inside: [0.18, 0.238, 0.085], open: [-x, +z]}
      pose: {position: [0.55, 0.48, 0.015], rpy: [0.0, 0.0, 0.72]}
      vary: {x: 0.02, y: 0.02, yaw: 0.08}
      colour: [0.45, 0.52, 0.62]
    - name: shelf   # 238 mm wide, for a hand of 204 mm
      hollow: {inside: [0.18, 0.238, 0.41], open: [-x]}
      frame: cupboard
      pose: {position: [0.0, 0.0, 0.1]}
      colour: [0.45, 0.52, 0.62]

  # The scripted policy moves its tool along straight lines, between places on the objects.
  policy:
    tool: {position: [0.0, 0.0, 0.1034]}   # between the fingertips, in the hand's frame
    steady: [panda_joint3]                 # keeps the elbow up
    steps:
      - {label: reach, frame: carton, to: [-0.04, 0.0, 0.2], rpy: [3.1416, -0.3, 0.0]}
      - {frame: carton, to: [0.0, 0.0, 0.1], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {frame: carton, by: [-0.04, 0.0, 0.12]}
      - {label: carry, frame: shelf, to: [-0.19, 0.0, 0.12], rpy: [3.1416, -0.3, 0.0]}
      - {label: place, frame: shelf, to: [-0.03, 0.0, 0.116], speed: 0.15, blend: 0.005}
      - {frame: shelf, to: [-0.03, 0.0, 0.1], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, frame: shelf, by: [-0.15, 0.0, 0.02], speed: 0.2}

  # The task is done if the carton ends upright, at rest and let go, in this box.
  goals:
    - {object: carton, frame: shelf, lower: [-0.09, -0.12, -0.005], upper: [0.09, 0.12, 0.005]}
