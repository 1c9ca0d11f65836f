# A Panda pulls a drawer open, puts a block in it and pushes it shut.
# shelf.yaml explains the keys.
robot: panda

start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}

cameras:
  - name: left
    pose: {position: [0.3, 0.8, 0.7], look_at: [0.52, 0.05, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.5, -0.8, 0.7], look_at: [0.5, 0.0, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.25, -0.45, -0.02], upper: [0.8, 0.35, 0.15], speed: 0.1}
# The space through which the drawer slides. Here the hand may pull and push.
movable:
  - {lower: [0.3, -0.06, 0.01], upper: [0.78, 0.26, 0.09]}

sim:
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}
  view: {position: [0.55, -1.5, 0.95], look_at: [0.35, 0.0, 0.27]}

  objects:
    - name: room
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: table
      box: [1.2, 1.3, 0.04]
      pose: {position: [0.35, 0.0, -0.04]}
      colour: [0.8, 0.68, 0.52]
    - name: cabinet
      hollow: {inside: [0.2, 0.192, 0.066], open: [-x]}
      pose: {position: [0.68, 0.11, 0.015], rpy: [0.0, 0.0, 0.12]}
      vary: {x: 0.015, y: 0.02, yaw: 0.08}
      colour: [0.45, 0.52, 0.62]
    - name: drawer
      hollow: {inside: [0.18, 0.168, 0.05], wall: 0.008}
      solids:   # the handle
        - {box: [0.065, 0.016, 0.024], pose: {position: [-0.1305, 0.0, 0.034]}}
      frame: cabinet
      pose: {position: [-0.002, 0.0, 0.012]}
      mass: 0.6
      slide: {travel: [-0.18, 0.0, 0.0], friction: 3.0}
      colour: [0.72, 0.78, 0.86]
    - name: block
      box: [0.035, 0.035, 0.042]
      pose: {position: [0.5, -0.25, 0.0], rpy: [0.0, 0.0, -0.2]}
      vary: {x: 0.03, y: 0.03, yaw: 0.3}
      mass: 0.08
      colour: [0.95, 0.45, 0.15]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: open, frame: drawer, to: [-0.148, 0.0, 0.15], rpy: [3.1416, 0.0, 0.0]}
      - {frame: drawer, to: [-0.148, 0.0, 0.036], speed: 0.15}
      - {grip: 0.0}
      - {frame: cabinet, by: [-0.11, 0.0, 0.0], speed: 0.05}
      - {grip: 1.0}
      - {by: [0.0, 0.0, 0.08], speed: 0.2}
      - {label: reach, frame: block, to: [0.0, 0.0, 0.13], rpy: [3.1416, 0.0, 0.0]}
      - {frame: block, to: [0.0, 0.0, 0.026], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.09]}
      - {label: carry, frame: drawer, to: [-0.03, 0.0, 0.095], rpy: [3.1416, 0.0, 0.0]}
      - {label: place, frame: drawer, to: [-0.03, 0.0, 0.042], speed: 0.15, blend: 0.005}
      - {frame: drawer, to: [-0.03, 0.0, 0.026], speed: 0.02}
      - {label: release, grip: 1.0}
      - {by: [0.0, 0.0, 0.08], speed: 0.2}
      - {label: close, grip: 0.0}
      - {frame: drawer, to: [-0.19, 0.0, 0.1]}
      - {frame: drawer, to: [-0.19, 0.0, 0.036], speed: 0.15, blend: 0.005}
      - {frame: cabinet, to: [-0.176, 0.0, 0.048], speed: 0.05, blend: 0.0}
      - {label: retreat, frame: cabinet, by: [-0.015, 0.0, 0.0], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.12], speed: 0.2}

  goals:
    - {object: block, frame: drawer, lower: [-0.09, -0.08, -0.005], upper: [0.09, 0.08, 0.005]}
    - {object: drawer, frame: cabinet, lower: [-0.012, -0.01, 0.0], upper: [0.01, 0.01, 0.02]}
  time_limit: 70
