# What the rover's policy sends and sees. Its observation packs to 1,287 floats.
rate: 10

actions:
  - mode: base_twist
    axes: [x, yaw, blade]
    names: [speed, turn, blade]
    saturation: [[-0.4, -1.0, -0.04], [0.4, 1.0, 0.04]]   # m/s, rad/s and m/s

terrain:
  area: {lower: [-2.0, -2.0], upper: [2.0, 2.0]}     # The global maps, in cells of 250 mm.
  window: {lower: [-0.4, -0.4], upper: [0.8, 0.4]}   # The local maps, in cells of 50 mm.
  pose_bounds: {lower: [-1.6, -1.6], upper: [1.6, 1.6]}
  datum: 0.0
  profile: ideal   # or noisy

observations:
  - {name: global, source: global_heights, shape: [16, 16], bounds: [-0.3, 0.5], unseen: -1, max_age: 0.5}
  - {name: global_target, source: global_target, shape: [16, 16], bounds: [-0.3, 0.5], unseen: -1, max_age: 0.5}
  - {name: local, source: local_heights, shape: [24, 16], bounds: [-0.3, 0.5], unseen: -1, max_age: 0.5}
  - {name: local_target, source: local_target, shape: [24, 16], bounds: [-0.3, 0.5], unseen: -1, max_age: 0.5}
  - {name: pose, source: map_pose, shape: [3], order: [x, y, yaw], max_age: 0.5}
  - {name: velocity, source: map_velocity, shape: [3], order: [x, y, yaw], max_age: 0.5}
  - {name: age, source: map_age, shape: [1], bounds: [0, 0.5], max_age: 0.5}
