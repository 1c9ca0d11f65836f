# An SO-101 with nothing around it. Without `sim`, this is for a running graph.
robot: so101
clear:
  - {lower: [-0.6, -0.6, -0.1], upper: [0.6, 0.6, 0.7]}
contract: lerobot_so101.yaml
sim: {}
