# A small differential-drive rover with a dozer blade across its front.
name: rover

base:
  footprint: [[0.32, 0.28], [-0.28, 0.28], [-0.28, -0.28], [0.32, -0.28]]   # The blade is within it.
  max_speed: 0.4        # m/s
  max_turn: 1.0         # rad/s
  braking: 1.0          # m/s²
  turn_braking: 3.0     # rad/s²
  command_timeout: 0.25 # Set the same in the base's driver.
  blade: {max_speed: 0.04}
