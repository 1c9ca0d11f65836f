# An SO-101 lifts a cube over a low wall and puts it down beyond.
# shelf.yaml explains the keys.
robot: so101

start_clearance: 0.03
clear:
  - {lower: [-0.3, -0.4, 0.17], upper: [0.5, 0.4, 0.6]}
  - {lower: [-0.12, -0.12, 0.01], upper: [0.12, 0.12, 0.17]}

cameras:
  - name: left
    pose: {position: [0.3, 0.42, 0.35], look_at: [0.18, 0.0, 0.06]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.38, -0.36, 0.35], look_at: [0.18, 0.0, 0.06]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: gripper_link
    pose: {position: [0.0, 0.05, -0.02], rpy: [2.8, 0.0, 0.0]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.12, -0.2, -0.02], upper: [0.32, 0.2, 0.07]}

sim:
  start: {shoulder_lift: -0.5, elbow_flex: 0.3, wrist_flex: 1.3}
  servo: {grip_force: 10}
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}
  view: {position: [0.85, -0.4, 0.45], look_at: [0.15, 0.0, 0.11]}

  objects:
    - name: room
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: table
      box: [0.8, 0.9, 0.04]
      pose: {position: [0.2, 0.0, -0.04]}
      colour: [0.8, 0.68, 0.52]
    - name: cube
      box: [0.025, 0.025, 0.04]
      pose: {position: [0.21, -0.09, 0.0], rpy: [0.0, 0.0, -0.4]}
      vary: {x: 0.012, y: 0.015, yaw: 0.25}
      mass: 0.02
      colour: [0.95, 0.45, 0.15]
    - name: wall
      box: [0.16, 0.012, 0.025]
      pose: {position: [0.23, 0.0, 0.0]}
      vary: {y: 0.01, yaw: 0.15}
      colour: [0.45, 0.52, 0.62]

  policy:
    # Beside the fixed jaw, where the middle of a 25 mm cube would be.
    tool: {position: [0.007, 0.0, -0.095], rpy: [3.1416, 0.0, 0.0]}
    drift: 0.001
    steps:
      - {label: reach, grip: 0.7}
      - {frame: cube, to: [0.0, 0.0, 0.07], rpy: [3.1416, 0.0, 0.0], speed: 0.15, blend: 0.005}
      - {frame: cube, to: [0.0, 0.0, 0.026], speed: 0.03}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.033], speed: 0.15, blend: 0.01}
      - {label: carry, to: [0.21, 0.09, 0.067], speed: 0.15, blend: 0.01}
      - {label: place, to: [0.21, 0.09, 0.04], speed: 0.1, blend: 0.005}
      - {to: [0.21, 0.09, 0.026], speed: 0.02}
      - {label: release, grip: 0.7}
      - {label: retreat, by: [0.0, 0.0, 0.04], speed: 0.03}

  goals:
    - {object: cube, lower: [0.18, 0.06, -0.005], upper: [0.24, 0.12, 0.005]}
