#!/usr/bin/env bash
# Sets the workspace up: system packages, a venv, and the colcon build. It uses the ROS that is
# sourced, or else ROS 2 Kilted from PyPI. A step runs again only when its inputs have changed.
# With the argument `tests`, it also installs the programs that only the tests run.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$PWD/.venv
ros=${ROS_DISTRO:-wheels}
purpose=${1:-}

say() { echo "setup: $*" >&2; }

# once STAMP STEP INPUT...: run STEP, unless STAMP shows that it succeeded on these files.
once() {
  local stamp=$1 step=$2 digest
  shift 2
  digest=$(find scripts/setup.sh "$@" -type f -not -name '*.pyc' -print0 | sort -z |
    xargs -0 sha256sum | sha256sum)
  if [ "$(cat "$stamp" 2>/dev/null)" != "$digest" ]; then
    "$step"
    echo "$digest" >"$stamp"
  fi
}

# ROS needs the system's Python. Ubuntu 22.04's is too old, but has a newer one beside it.
python=python3
[ "$ros" = wheels ] || python=/usr/bin/python3
if command -v $python >/dev/null && $python -c 'import sys; sys.exit(sys.version_info >= (3, 11))'; then
  python=python3.11
fi

system_packages() {
  # Elsewhere than on Debian and Ubuntu, these are the user's to install.
  command -v dpkg-query >/dev/null || return 0
  local missing=() wanted name sudo=
  command -v g++ >/dev/null || missing+=(g++)
  command -v cmake >/dev/null || missing+=(cmake)
  $python -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
    2>/dev/null || missing+=("${python##*/}-venv" "${python##*/}-dev")
  # MuJoCo renders without a screen through these.
  wanted=(libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0)
  if [ "$purpose" = tests ]; then
    wanted+=(git openssh-client)
    # Ubuntu has Chromium only as a snap. The workbench's tests are skipped without it.
    grep -qx ID=ubuntu /etc/os-release || wanted+=(chromium fonts-dejavu-core)
  fi
  for name in "${wanted[@]}"; do
    [ "$(dpkg-query -W -f='${db:Status-Status}' $name 2>/dev/null)" = installed ] || missing+=($name)
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing system packages: ${missing[*]}"
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

make_venv() {
  # A venv and a build belong to one ROS and one folder.
  if [ -f "$venv/made-for" ] && [ "$(cat "$venv/made-for")" != "$ros $PWD" ]; then
    say "the ROS or the folder has changed, so starting again"
    rm -rf "$venv" build install
  fi
  if [ ! -x "$venv/bin/pip" ]; then
    local options=()
    [ "$ros" = wheels ] || options+=(--system-site-packages)
    $python -m venv "${options[@]}" "$venv"
  fi
  echo "$ros $PWD" >"$venv/made-for"
}

python_packages() {
  say "installing Python packages"
  local groups=(--group dev)
  [ "$ros" != wheels ] || groups+=(--group ros-wheels)
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$(grep '^uv==' constraints.txt)"
  # Compiled now, or each of a graph's processes would compile them as it starts.
  "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --constraint constraints.txt \
    --compile-bytecode --requirements pyproject.toml --all-extras "${groups[@]}"
  if [ "$ros" = wheels ]; then
    cmake -Dros="$venv" -P scripts/mend_ros_wheels.cmake
    # With these, the venv is an underlay like any ROS install.
    printf 'export AMENT_PREFIX_PATH=%q CMAKE_PREFIX_PATH=%q\n' "$venv" "$venv" |
      tee "$venv/local_setup.sh" >"$venv/local_setup.bash"
  fi
}

upstream_has() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"$AMENT_PREFIX_PATH"
  for prefix in "${prefixes[@]}"; do
    [ "$prefix" != "$PWD/install" ] && [ -d "$prefix/share/$1" ] && return 0
  done
  return 1
}

build() {
  say "building the workspace (ROS: $ros)"
  local site paths=(src msgs) folder
  site=$("$venv/bin/python" -c 'import sys; print("lib/python%d.%d/site-packages" % sys.version_info[:2])')
  export PATH=$venv/bin:$PATH
  [ "$ros" != wheels ] || source "$venv/local_setup.sh"
  for folder in msgs/stand_ins/*/; do
    upstream_has "$(basename "$folder")" || paths+=("$folder")
  done
  python -m colcon build --base-paths "${paths[@]}" --merge-install \
    --cmake-args --no-warn-unused-cli -Wno-dev -DBUILD_TESTING=OFF -DINTERLOCK_ARCH=native \
    -DPython_EXECUTABLE="$venv/bin/python" -DPython3_EXECUTABLE="$venv/bin/python" \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" >&2

  # Python runs from `src`, with nothing sourced too. Only C++ and interfaces need a build.
  install -C "install/$site"/interlock/_native*.so src/interlock/
  printf '%s\n' "$PWD/src" "$PWD/install/$site" >"$venv/$site/interlock_src.pth"
  printf '#!/bin/sh\nexec "$(dirname "$0")/python" -P -m interlock_cli "$@"\n' >"$venv/bin/interlock"
  chmod +x "$venv/bin/interlock"
  ln -sf "$PWD"/install/lib/*.so "$venv/lib/"
  python -m compileall -q src
}

system_packages
make_venv
once "$venv/packages.stamp" python_packages pyproject.toml constraints.txt
once install/build.stamp build "$venv/packages.stamp" colcon.meta launch msgs src/interlock/native \
  src/*/CMakeLists.txt src/*/package.xml src/*/setup.cfg src/interlock/install.cmake
