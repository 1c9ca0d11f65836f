# The shipped UR5, holding a 0.16 m tray out from its flange, like a frying pan.
name: ur5_tray
mounts:
  - robot: ur5

tools:
  - name: tray
    link: tool0
    box: [0.16, 0.16, 0.01]
    pose: {position: [0.0, 0.0, 0.09], rpy: [-1.5707963268, 0.0, 0.0]}
