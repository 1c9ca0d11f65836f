# A Panda pushes a block aside with closed fingers, between two bottles.
# shelf.yaml explains the keys.
robot: panda

start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}

cameras:
  - name: left
    pose: {position: [0.75, 0.55, 0.55], look_at: [0.48, 0.0, 0.22]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.8, -0.52, 0.55], look_at: [0.48, 0.0, 0.22]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.3, -0.35, -0.02], upper: [0.8, 0.35, 0.15], speed: 0.1}
# Here the hand may push things along, at the touch region's speed.
movable:
  - {lower: [0.38, -0.14, 0.005], upper: [0.72, 0.14, 0.07]}

sim:
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}
  view: {position: [1.6, -0.9, 0.95], look_at: [0.38, 0.0, 0.27]}

  objects:
    - name: room
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: table
      box: [1.2, 1.3, 0.04]
      pose: {position: [0.35, 0.0, -0.04]}
      colour: [0.8, 0.68, 0.52]
    - name: block
      box: [0.07, 0.09, 0.045]
      pose: {position: [0.5, 0.0, 0.0]}
      vary: {x: 0.03, y: 0.03, yaw: 0.3}
      mass: 0.25
      friction: 0.4
      colour: [0.95, 0.45, 0.15]
    - name: bottle
      cylinder: {radius: 0.03, length: 0.14}
      frame: block
      pose: {position: [0.03, 0.148, 0.0]}
      vary: {x: 0.02, y: 0.003}
      mass: 0.4
      colour: [0.25, 0.6, 0.45]
    - name: flask
      cylinder: {radius: 0.03, length: 0.12}
      frame: block
      pose: {position: [0.0, -0.148, 0.0]}
      vary: {x: 0.02, y: 0.003}
      mass: 0.4
      colour: [0.3, 0.5, 0.8]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, grip: 0.0}
      - {frame: block, to: [-0.07, 0.0, 0.13], rpy: [3.1416, 0.0, 0.0]}
      - {frame: block, to: [-0.07, 0.0, 0.025], speed: 0.15, blend: 0.005}
      - {label: push, frame: bottle, by: [0.14, 0.0, 0.0], speed: 0.05, blend: 0.0}
      - {label: retreat, frame: bottle, by: [-0.015, 0.0, 0.0], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.14], speed: 0.2}

  goals:
    - {object: block, frame: bottle, lower: [0.04, -0.2, -0.005], upper: [0.14, -0.1, 0.005]}
