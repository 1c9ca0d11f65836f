# A Panda carries a carton across a table, and a crate swings into its path in mid-chunk.
# With the gate off the arm hits it. Interlock brakes along the policy's own path, waits, and lets
# the policy finish once the crate has gone. shelf.yaml explains the keys that both scenes use.
robot: panda

# Declared space is only a starting belief: the crate is seen, and blocks, wherever it enters.
start_clearance: 0.05
clear:
  - {lower: [-0.6, -0.8, 0.5], upper: [1.0, 0.8, 1.3]}
  - {lower: [-0.35, -0.3, 0.05], upper: [0.3, 0.3, 0.5]}

# The fixed cameras face each other across the table, so nothing hides the path from both.
cameras:
  - name: left
    pose: {position: [0.35, 0.95, 0.7], look_at: [0.45, 0.0, 0.2]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.85, -0.85, 0.7], look_at: [0.4, 0.0, 0.2]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [0.25, -0.55, -0.02], upper: [0.75, 0.55, 0.14]}

sim:
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}
  view: {position: [1.55, -1.15, 1.0], look_at: [0.42, 0.02, 0.27]}

  objects:
    - name: room
      hollow: {inside: [5.0, 5.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: table
      box: [1.1, 1.3, 0.04]
      pose: {position: [0.3, 0.0, -0.04]}
      colour: [0.8, 0.68, 0.52]
    - name: carton
      box: [0.05, 0.04, 0.1]
      pose: {position: [0.5, -0.33, 0.0], rpy: [0.0, 0.0, -0.3]}
      vary: {x: 0.03, y: 0.03, yaw: 0.2}
      mass: 0.2
      colour: [0.95, 0.45, 0.15]
    - name: tray
      box: [0.16, 0.16, 0.01]
      pose: {position: [0.5, 0.38, 0.0]}
      vary: {x: 0.03, y: 0.02}
      colour: [0.3, 0.5, 0.8]
    # It waits 0.4 m away until the carrying hand is within 0.47 m of this pose. It then takes
    # 0.4 s to arrive, stays for 3 s and goes back.
    - name: crate
      box: [0.2, 0.1, 0.26]
      pose: {position: [0.52, 0.2, 0.08]}
      vary: {x: 0.02, y: 0.02}
      visit: {waits_at: [0.4, 0.0, 0.0], hand_within: 0.47, carrying: true, takes: 0.4, stays: 3.0}
      colour: [0.85, 0.25, 0.25]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, frame: carton, to: [0.0, 0.0, 0.2], rpy: [3.1416, 0.0, 0.0]}
      - {frame: carton, to: [0.0, 0.0, 0.075], speed: 0.15}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.11]}
      - {label: carry, frame: tray, to: [0.0, 0.0, 0.2], rpy: [3.1416, 0.0, 0.0]}
      - {label: place, frame: tray, to: [0.0, 0.0, 0.1], speed: 0.15, blend: 0.005}
      - {frame: tray, to: [0.0, 0.0, 0.085], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, by: [0.0, 0.0, 0.12], speed: 0.2}

  goals:
    - {object: carton, frame: tray, lower: [-0.06, -0.06, 0.005], upper: [0.06, 0.06, 0.015]}
