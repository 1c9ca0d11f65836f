# Tasks that the gate must let finish. Each seed runs with the gate off, with a conventional gate
# and with Interlock. The default seeds have not been used to tune anything.
kind: tasks
seeds: "5000:5030"
cases:
  - scene: shelf
  - scene: bin
  - scene: gap
  - scene: drawer
  - scene: push
  - scene: kitchen
  - scene: ur5_bin
  - scene: so101_cube
