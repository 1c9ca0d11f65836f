# Tasks that the gate must let finish. Each seed runs with the gate off, with a conventional gate
# and with Interlock. The scenes were drawn on seeds below 100, so the default seeds are fresh.
kind: tasks
seeds: "4000:4030"
cases:
  - scene: shelf
  - scene: bin
  - scene: gap
  - scene: drawer
  - scene: push
  - scene: kitchen
  - scene: ur5_bin
  - scene: so101_cube
