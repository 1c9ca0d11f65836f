# WORK is a folder of yours, for scene files and runs. It defaults to the repository's runs/.
#   docker compose --file docker/compose.yaml run --rm demo
#   WORK=~/cell docker compose --file docker/compose.yaml --profile robot --profile nav2 up
name: interlock

x-interlock: &interlock
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      ROS_DISTRO: ${ROS_DISTRO:-jazzy}
  init: true
  # An orderly end brakes the robot and seals the record.
  stop_signal: SIGINT
  stop_grace_period: 1m
  volumes:
    - ${WORK:-../runs}:/work
    # The signing key, the passes of `interlock ready` and any latched fault outlive a container.
    - home:/root

# Real drivers are found over the host's network, and reached through its shared memory.
x-beside-drivers: &beside-drivers
  <<: *interlock
  network_mode: host
  ipc: host
  environment:
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}

services:
  demo:
    <<: *interlock
    network_mode: none
    shm_size: 256m
    command: [interlock, run, shelf]

  graph:
    <<: *beside-drivers
    profiles: [robot]
    command: [interlock, run, "${SCENE:-cell.yaml}"]

  # nav2.yaml is your own parameter file, with config/nav2.yaml merged in.
  nav2:
    <<: *beside-drivers
    profiles: [nav2]
    command: [ros2, launch, nav2_bringup, navigation_launch.py, "params_file:=/work/nav2.yaml"]

volumes:
  home:
