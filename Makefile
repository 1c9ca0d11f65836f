# Every target does its own set-up, which is quick when nothing has changed.

SHELL := bash
MAKEFLAGS += --no-print-directory
.SHELLFLAGS := -e -c
RUN := source setup.bash &&
NATIVE := $(wildcard src/interlock/native/*.cpp src/interlock/native/*.hpp)

.NOTPARALLEL:
.PHONY: demo test lint setup setup-tests wheels fuzz gazebo interfaces pins clean

demo: setup
	@$(RUN) interlock run shelf

# The Gazebo test is skipped unless `make gazebo` has been run.
test: setup-tests lint
	$(RUN) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 LP_NUM_THREADS=1 pytest --durations 15 \
	  --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: setup
	$(RUN) ruff check && ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports --no-logo
	$(RUN) clang-format --dry-run --Werror $(NATIVE)

setup:
	@scripts/setup.sh

setup-tests:
	@scripts/setup.sh tests

# A minute for each decoder. For others: make fuzz FUZZ="--seconds 600 signed".
fuzz: setup
	.venv/bin/uv pip install --quiet --python .venv/bin/python -c constraints.txt --group fuzz
	$(RUN) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests python -m fuzz $(FUZZ)

# Interlock, and the ROS interfaces that its graph needs, for `pip install dist/*.whl` elsewhere.
wheels: setup
	rm -rf dist
	.venv/bin/pip wheel --no-deps --wheel-dir dist . ./msgs

# Gazebo and its Python bindings, from conda-forge: 3 GB, for `interlock battery nav --sim gazebo`.
gazebo: .gazebo/installed
.gazebo/installed:
	@command -v micromamba >/dev/null || \
	  { echo "make gazebo needs micromamba on the PATH; install it, and try again" >&2; exit 1; }
	rm -rf .gazebo
	micromamba create --yes --quiet --prefix "$(CURDIR)/.gazebo" --override-channels -c conda-forge \
	  python=3.11 gz-sim=10.1.0 gz-math-python gz-msgs-python gz-transport-python
	touch $@

# After a change to a record.
interfaces: setup
	$(RUN) python -m interlock_ros.interfaces msgs/interlock_msgs/msg
	@scripts/setup.sh

# After a change to the dependencies in pyproject.toml.
pins:
	.venv/bin/uv pip compile pyproject.toml --all-extras --group dev --group fuzz --group ros-wheels \
	  --quiet --universal --python-version 3.11 --no-header --no-annotate --output-file constraints.txt

clean:
	rm -rf .venv .gazebo build dist install log src/interlock/_native*.so
