# A Panda between a wall and a post. Both stand in space that is declared clear, so only the
# cameras, and a world that outlives each restart, keep the arm off them.
robot: panda
clear:
  - {lower: [-0.9, -0.9, -0.05], upper: [0.9, 0.9, 1.3]}
cameras:
  - name: left
    pose: {position: [1.3, -0.1, 1.0], look_at: [0.2, 0.2, 0.4]}
  - name: right
    pose: {position: [1.2, 0.1, 1.1], look_at: [0.1, -0.3, 0.4]}

sim:
  cameras:
    left: {width: 160, height: 120}
    right: {width: 160, height: 120}
  objects:
    - name: room
      hollow: {inside: [4.0, 4.0, 3.0], wall: 0.1, open: []}
      pose: {position: [0.0, 0.0, -0.75]}
    - name: wall
      box: [0.6, 0.04, 0.8]
      pose: {position: [0.25, 0.36, 0.0]}
    - name: post
      cylinder: {radius: 0.04, length: 0.7}
      pose: {position: [0.12, -0.42, 0.0]}
