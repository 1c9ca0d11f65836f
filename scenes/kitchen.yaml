# A Panda moves the kettle to the back burner, under the hood, in the Franka Kitchen. The kitchen
# comes from the Python package gymnasium-robotics, and the world's frame is that model's.
# shelf.yaml explains the keys.
robot: panda
base: {position: [0.0, 0.0, 1.8], rpy: [0.0, 0.0, 1.5708]}

start_clearance: 0.05
clear:
  - {lower: [-0.45, -0.6, 2.0], upper: [0.7, 0.55, 3.0]}
  - {lower: [-0.3, -0.35, 1.85], upper: [0.3, 0.25, 2.0]}

cameras:
  - name: left
    pose: {position: [-0.85, 0.0, 2.35], look_at: [-0.2, 0.55, 1.85]}
    position_error: 0.001
    angle_error: 0.001
  - name: right
    pose: {position: [0.55, 0.6, 2.12], look_at: [-0.25, 0.47, 1.88]}
    position_error: 0.001
    angle_error: 0.001
  - name: wrist
    link: panda_hand
    pose: {position: [0.06, 0.0, 0.02], rpy: [-0.25, 0.0, 1.5708]}
    position_error: 0.001
    angle_error: 0.001

touch: {lower: [-0.55, 0.12, 1.6], upper: [0.1, 0.95, 2.0]}

sim:
  start: {panda_joint1: 0.5, panda_joint7: -0.3}
  cameras:
    wrist: {width: 424, height: 240, field_of_view: 1.5}
  view: {position: [1.65, 0.1, 2.45], look_at: [-0.2, 0.35, 2.05]}

  objects:
    - name: room
      hollow: {inside: [6.0, 6.0, 3.5], wall: 0.1, open: []}
    - name: kitchen
      mjcf: &model
        package: gymnasium_robotics
        file: envs/assets/kitchen_franka/kitchen_assets/kitchen_env_model.xml
        body: desk
      pose: {position: [-0.1, 0.75, 0.0]}
      colour: [0.8, 0.83, 0.88]
    - name: pedestal
      cylinder: {radius: 0.12, length: 1.8}
      pose: {position: [0.0, -0.04, 0.0]}
    - name: kettle
      mjcf: {<<: *model, body: kettle}
      pose: {position: [-0.269, 0.35, 1.618]}
      vary: {x: 0.02, y: 0.015, yaw: 0.15}
      mass: 0.6
      colour: [0.95, 0.45, 0.15]

  policy:
    tool: {position: [0.0, 0.0, 0.1034]}
    steady: [panda_joint3]
    steps:
      - {label: reach, frame: kettle, to: [0.0, -0.03, 0.36], rpy: [2.74, 0.0, 3.1416]}
      - {frame: kettle, to: [0.0, 0.0, 0.262], speed: 0.1}
      - {label: grasp, grip: 0.0, retry: reach}
      - {label: lift, by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
      - {by: [0.0, 0.0, 0.012], speed: 0.1, blend: 0.005}
      - {label: carry, to: [-0.23, 0.683, 1.906], speed: 0.2, blend: 0.005}
      - {label: place, to: [-0.23, 0.683, 1.881], speed: 0.02}
      - {label: release, grip: 1.0}
      - {label: retreat, by: [0.0, -0.012, 0.03], speed: 0.03, blend: 0.005}
      - {by: [0.0, -0.04, 0.03], speed: 0.1}

  goals:
    - {object: kettle, lower: [-0.28, 0.63, 1.61], upper: [-0.18, 0.82, 1.63]}
