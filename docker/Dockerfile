# Interlock on the official ROS 2 image, with Nav2. From the repository's root:
#   docker build --file docker/Dockerfile --tag interlock .
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/interlock

# MuJoCo renders without a screen through EGL and Mesa.
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    "ros-${ROS_DISTRO}-navigation2" "ros-${ROS_DISTRO}-nav2-bringup" \
    "ros-${ROS_DISTRO}-control-msgs" "ros-${ROS_DISTRO}-octomap-msgs" \
    libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0 pybind11-dev python3-dev python3-venv \
  && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt ./
RUN python3 -m venv --system-site-packages /opt/venv \
  && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt uv \
  && /opt/venv/bin/uv pip install --no-cache --python /opt/venv/bin/python --compile-bytecode \
    --constraint constraints.txt --requirements pyproject.toml --all-extras

# The interfaces are built with the system's Python, as ROS's own were.
COPY . .
RUN source "/opt/ros/${ROS_DISTRO}/setup.bash" \
  && colcon build --merge-install --cmake-args -DBUILD_TESTING=OFF \
  && python3 -m compileall -q install/lib \
  && rm -rf build log

ENV PATH=/opt/venv/bin:$PATH
WORKDIR /work
ENTRYPOINT ["/opt/interlock/docker/entrypoint.sh"]
CMD ["interlock", "run", "shelf"]
