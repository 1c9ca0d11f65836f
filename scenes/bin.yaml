# A Panda lowers a carton into a sink-like bin, which is barely wider than its hand.
# shelf.yaml explains the keys.
robot: panda

start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}

# The left camera is high, so that it sees the bottom of the bin.
cameras:
  - name: left
    pose: {position: [0.75, 0.6, 0.9], look_at: [0.47, 0.1, 0.1]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.95, -0.65, 0.7], look_at: [0.42, 0.0, 0.12]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.3, -0.5, -0.02], upper: [0.75, 0.5, 0.15]}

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
    - name: carton
      box: [0.05, 0.04, 0.08]
      pose: {position: [0.5, -0.25, 0.0], rpy: [0.0, 0.0, -0.3]}
      vary: {x: 0.04, y: 0.04, yaw: 0.3}
      mass: 0.2
      colour: [0.95, 0.45, 0.15]
    - name: tin
      cylinder: {radius: 0.035, length: 0.075}
      frame: carton
      pose: {position: [0.0, -0.117, 0.0]}
      vary: {x: 0.01, y: 0.003}
      mass: 0.3
      colour: [0.3, 0.5, 0.8]
    - name: bin
      hollow: {inside: [0.2, 0.238, 0.13], wall: 0.01}
      pose: {position: [0.5, 0.24, 0.01], rpy: [0.0, 0.0, 0.3]}
      vary: {x: 0.03, y: 0.03, yaw: 0.3}
      colour: [0.62, 0.68, 0.74]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, frame: carton, to: [0.0, 0.0, 0.17], rpy: [3.1416, 0.0, 0.0]}
      - {frame: carton, to: [0.0, 0.0, 0.06], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.148]}
      - {label: carry, frame: bin, to: [0.0, 0.0, 0.206], rpy: [3.1416, 0.0, 0.0]}
      - {label: place, frame: bin, to: [0.0, 0.0, 0.076], speed: 0.15, blend: 0.005}
      - {frame: bin, to: [0.0, 0.0, 0.06], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, by: [0.0, 0.0, 0.15], speed: 0.2}

  goals:
    - {object: carton, frame: bin, lower: [-0.1, -0.12, -0.005], upper: [0.1, 0.12, 0.005]}
