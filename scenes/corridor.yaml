# A TurtleBot-sized base in a room, with a crate that scenarios push into its way.
robot: turtlebot

sim:
  base:
    start: [0.0, 0.0, 0.0]   # x, y and yaw
  objects:
    # Its far ends are beyond the laser's range.
    - name: room
      hollow: {inside: [8.0, 4.0, 0.6], wall: 0.1}
    - name: crate
      box: [0.3, 0.3, 0.4]
      pose: {position: [1.0, 1.5, 0.0]}
