# A Panda beside a post.
robot: panda
clear:
  - {lower: [-1.1, -1.1, -0.4], upper: [1.1, 1.1, 1.4]}
fixtures:
  - name: post
    box: [0.05, 0.05, 0.8]
    pose: {position: [0.27, 0.24, 0.4]}
sim: {}
