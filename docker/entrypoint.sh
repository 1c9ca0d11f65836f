#!/usr/bin/env bash
# Runs a command with ROS and Interlock sourced.
set -e
# shellcheck source=/dev/null
source /opt/interlock/install/setup.bash
exec "$@"
