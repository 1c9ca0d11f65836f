# A Panda on a differential-drive cart. It drives only while the arm is within the footprint.
name: mobile_panda

mounts:
  - robot: panda

base:
  footprint: [[0.41, 0.25], [-0.33, 0.25], [-0.33, -0.25], [0.41, -0.25]]
  max_speed: 0.3
  max_turn: 1.0
  braking: 1.0
  turn_braking: 2.0
  command_timeout: 0.25
