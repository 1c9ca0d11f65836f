# For `interlock battery swing`, which hangs a can from the flange.
robot: ur5

clear:
  - {lower: [-1.2, -1.2, -0.2], upper: [1.2, 1.2, 1.2]}
