# For `interlock battery tray`: a block stands loose on a tray that is as slippery as ice.
robot: ../robots/ur5_tray.yaml

clear:
  - {lower: [-1.2, -1.2, -0.2], upper: [1.2, 1.2, 1.2]}

tray:
  link: tray
  pose: {position: [0.0, 0.005, 0.09], rpy: [-1.5707963268, 0.0, 0.0]}
  radius: 0.06
  friction: 0.015
  tilt_error: 0.001
