# After `make setup`, `source setup.bash` gives `interlock`, `python` and the workspace's packages.

_interlock=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if [ -f "$_interlock/install/build.stamp" ]; then
  source "$_interlock/install/setup.bash"
  source "$_interlock/.venv/bin/activate"
  # `src` comes first, so that edits need no build.
  export PYTHONPATH="$_interlock/src:$PYTHONPATH"
  unset _interlock
else
  echo "Run 'make setup' in $_interlock first." >&2
  unset _interlock
  return 1
fi
