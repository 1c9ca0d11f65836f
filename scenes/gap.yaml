# A Panda carries a 300 mm rod broadside between two posts that are 334 mm apart. Only its tips
# come near anything, so its shape must be right.
# shelf.yaml explains the keys.
robot: panda

start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}

cameras:
  - name: left
    pose: {position: [0.6, 0.9, 0.65], look_at: [0.5, 0.0, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.6, -0.9, 0.65], look_at: [0.5, 0.0, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.25, -0.5, -0.02], upper: [0.8, 0.5, 0.15]}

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
    - name: posts
      solids:
        - {box: [0.03, 0.03, 0.15], pose: {position: [-0.182, 0.0, 0.075]}}
        - {box: [0.03, 0.03, 0.15], pose: {position: [0.182, 0.0, 0.075]}}
      pose: {position: [0.54, 0.0, 0.0]}
      vary: {x: 0.02, y: 0.02, yaw: 0.15}
      colour: [0.45, 0.52, 0.62]
    - name: rod
      box: [0.3, 0.025, 0.035]
      frame: posts
      pose: {position: [0.0, -0.25, 0.0]}
      vary: {x: 0.02, y: 0.02, yaw: 0.15}
      mass: 0.15
      colour: [0.95, 0.45, 0.15]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, frame: rod, to: [0.0, 0.0, 0.12], rpy: [3.1416, 0.0, 0.0]}
      - {frame: rod, to: [0.0, 0.0, 0.023], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.04]}
      - {label: carry, frame: posts, to: [0.0, -0.12, 0.08], rpy: [3.1416, 0.0, 0.0]}
      - {frame: posts, to: [0.0, 0.25, 0.08], speed: 0.2}
      - {label: place, frame: posts, to: [0.0, 0.25, 0.039], speed: 0.15, blend: 0.005}
      - {frame: posts, to: [0.0, 0.25, 0.023], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, by: [0.0, 0.0, 0.12], speed: 0.2}

  goals:
    - {object: rod, frame: posts, lower: [-0.05, 0.2, -0.005], upper: [0.05, 0.3, 0.005]}
