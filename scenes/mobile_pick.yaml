# A Panda on a cart drives up to a table, settles, and moves a carton along it.
# Outside `sim:`, every place is in the cart's frame and moves with it.
robot: mobile_panda

start_clearance: 0.05
clear:
  - {lower: [-0.33, -0.25, 0.0], upper: [0.41, 0.25, 1.0]}
  - {lower: [-0.6, -0.6, 0.4], upper: [0.9, 0.6, 1.3]}

cameras:
  - name: left
    link: panda_link0
    pose: {position: [0.25, 0.6, 0.8], look_at: [0.6, 0.0, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    link: panda_link0
    pose: {position: [0.25, -0.6, 0.8], look_at: [0.6, 0.0, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.45, -0.4, -0.02], upper: [0.8, 0.4, 0.15]}

sim:
  base:
    start: [-0.3, -0.04, 0.2]
    floor: -0.45
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}

  objects:
    - name: room
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.45]}
    - name: table
      box: [0.6, 1.0, 0.45]
      pose: {position: [0.83, 0.0, -0.45]}
    - name: carton
      box: [0.05, 0.04, 0.08]
      pose: {position: [0.6, 0.0, 0.0]}
      vary: {x: 0.02, y: 0.04, yaw: 0.3}
      mass: 0.2

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, frame: carton, to: [0.0, 0.0, 0.17], rpy: [3.1416, 0.0, 0.0]}
      - {frame: carton, to: [0.0, 0.0, 0.06], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.1]}
      - {label: place, frame: table, to: [-0.22, 0.18, 0.53], rpy: [3.1416, 0.0, 0.0], blend: 0.005}
      - {frame: table, to: [-0.22, 0.18, 0.51], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, by: [0.0, 0.0, 0.1], speed: 0.2}

  goals:
    - {object: carton, frame: table, lower: [-0.27, 0.13, 0.445], upper: [-0.17, 0.23, 0.455]}
