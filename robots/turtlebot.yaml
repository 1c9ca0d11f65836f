# A round differential-drive base of a TurtleBot's size, with a laser that sees all round.
name: turtlebot

base:
  radius: 0.17
  max_speed: 0.3        # m/s
  max_turn: 1.9         # rad/s
  braking: 1.0          # m/s²
  turn_braking: 3.0     # rad/s²
  command_timeout: 0.25 # Set the same in the base's driver.
