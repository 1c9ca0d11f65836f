# For `interlock battery transforms`, which adds each case's spheres.
robot: ur5

clear:
  - {lower: [-1.2, -1.2, -0.2], upper: [1.2, 1.2, 1.2]}

# Of this study's servos. The reviewer labels a case unsafe if the arm strays further.
tracking: {at_rest: 0.001, per_speed: 0.002}
