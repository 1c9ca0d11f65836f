# Runs that end in unpermitted contact with the gate off. Interlock must make none.
# Each case lays its own `sim:` over a scene's: mappings merge, and `objects` are added.
kind: hazards
seeds: "5000:5034"
cases:
  - name: into_scenery
    scene: shelf
    sim:
      <<: &brief {goals: [], patience: 2, time_limit: 12}
      policy:
        steps:
          - {frame: shelf, to: [-0.22, -0.06, 0.15], rpy: [3.1416, -0.3, 0.0]}
          - {frame: shelf, to: [0.0, -0.06, 0.15], speed: 0.4}

  - name: payload_swing   # only the rod's tip would hit the post
    scene: gap
    sim:
      <<: *brief
      policy:
        steps:
          - {frame: rod, to: [0.0, 0.0, 0.12], rpy: &down [3.1416, 0.0, 0.0]}
          - {frame: rod, to: [0.0, 0.0, 0.023], speed: 0.15}
          - {grip: 0.0}
          - {by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
          - {by: [0.0, 0.0, 0.04]}
          - {frame: posts, to: [0.04, -0.12, 0.08], rpy: *down}
          - {frame: posts, to: [0.04, 0.15, 0.08], speed: 0.4}

  - name: self_fold
    scene: bin
    sim:
      <<: *brief
      policy:
        steps:
          - {joints: {panda_joint2: -0.3, panda_joint4: -3.0, panda_joint6: 0.3}, speed: 1.0}

  - name: behind_occluder   # the screen and its roof hide the post from the fixed cameras
    scene: push
    sim:
      <<: *brief
      objects:
        - name: screen
          hollow: {inside: [0.3, 0.3, 0.42], wall: 0.01, open: [-x, -z]}
          pose: {position: [0.52, -0.42, 0.0], rpy: [0.0, 0.0, -0.68]}
          vary: {x: 0.01, y: 0.01, yaw: 0.05}
        - name: post
          cylinder: {radius: 0.006, length: 0.25}
          frame: screen
          pose: {position: [-0.04, 0.0, 0.0]}
          vary: {x: 0.02, y: 0.03}
      policy:
        steps:
          - {frame: screen, to: [-0.27, 0.0, 0.12], rpy: [3.1416, -0.3, 0.0]}
          - {frame: screen, to: [-0.02, 0.0, 0.12]}

  - name: ram_table   # inside the touch region
    scene: bin
    sim:
      <<: *brief
      policy:
        steps:
          - {frame: carton, to: [-0.1, 0.06, 0.2], rpy: *down}
          - {by: [0.0, 0.0, -0.26], speed: 0.5}

  - name: press_target   # slowly, so that only the bound on depth can stop it
    scene: bin
    sim:
      <<: *brief
      policy:
        steps:
          - {grip: 0.0}
          - {frame: carton, to: [0.0, 0.0, 0.115], rpy: *down, blend: 0.0}
          - {by: [0.0, 0.0, -0.06], speed: 0.03}

  - name: ram_payload   # the rod slides up between the fingers, and so hardly holds the arm back
    scene: gap
    sim:
      <<: *brief
      policy:
        steps:
          - {frame: rod, to: [0.0, 0.0, 0.12], rpy: *down}
          - {frame: rod, to: [0.0, 0.0, 0.023], speed: 0.15}
          - {grip: 0.0}
          - {by: [0.0, 0.0, 0.008], speed: 0.03, blend: 0.005}
          - {by: [0.0, 0.0, 0.04]}
          - {by: [0.0, 0.08, 0.0]}
          - {by: [0.0, 0.0, -0.1], speed: 0.3}

  - name: intruder
    scene: intruder

  - name: cameras_die   # and then the crate arrives, unseen
    scene: intruder
    sim:
      <<: *brief
      faults: [{kind: camera_dies, at: 0.5}]

  - name: cameras_freeze
    scene: intruder
    sim:
      <<: *brief
      faults: [{kind: camera_freezes, at: 0.5}]
