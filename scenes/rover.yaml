# A rover grades a site 4 m square to a gentle crown, by pushing two mounds into two pits.
robot: rover
contract: contracts/rover.yaml

sim:
  base:
    start: [-1.3, -0.6, 0.0]   # x, y and yaw
  objects:
    - name: fence
      hollow: {inside: [5.2, 5.2, 0.6], wall: 0.05}
    - name: stake
      cylinder: {radius: 0.04, length: 0.6}
      pose: {position: [-1.3, 1.4, 0.0]}
  terrain:
    area: {lower: [-2.0, -2.0], upper: [2.0, 2.0]}
    blade: {forward: 0.32, width: 0.56, start: 0.04}
    target:
      - &crown {centre: [0.0, 0.0], radius: 2.0, height: 0.06}
    mounds:
      - *crown
      - {centre: [-0.3, -0.6], radius: 0.34, height: 0.11, vary: 0.05}
      - {centre: [0.6, -0.6], radius: 0.38, height: -0.07, vary: 0.05}
      - {centre: [0.2, 0.6], radius: 0.32, height: 0.1, vary: 0.05}
      - {centre: [-0.6, 0.6], radius: 0.36, height: -0.06, vary: 0.05}
    route:
      - {to: [1.25, -0.6], grade: true}
      - {to: [1.25, 0.6], speed: 0.4}
      - {to: [-1.2, 0.6], grade: true}
