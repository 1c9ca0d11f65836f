# Every target does its own set-up, which is quick when nothing has changed.

SHELL := bash
MAKEFLAGS += --no-print-directory
.SHELLFLAGS := -e -c
RUN := source setup.bash &&
NATIVE := $(wildcard src/interlock/native/*.cpp src/interlock/native/*.hpp)

.PHONY: demo test lint setup interfaces pins clean

demo: setup
	@$(RUN) interlock run shelf

test: lint
	$(RUN) pytest

lint: setup
	$(RUN) ruff check && ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports --no-logo
	$(RUN) clang-format --dry-run --Werror $(NATIVE)
	$(RUN) cmake -S src/interlock -B build/warnings --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	  -DCMAKE_CXX_FLAGS=-Werror -DCMAKE_DISABLE_FIND_PACKAGE_ament_cmake=ON \
	  -Dpybind11_DIR="$$(python -m pybind11 --cmakedir)" && cmake --build build/warnings

setup:
	@scripts/setup.sh

# After a change to a record.
interfaces: setup
	$(RUN) python -m interlock_ros.interfaces msgs/interlock_msgs/msg
	@scripts/setup.sh

# After a change to the dependencies in pyproject.toml.
pins:
	.venv/bin/uv pip compile pyproject.toml --all-extras --group dev --group ros-wheels --quiet \
	  --universal --python-version 3.11 --no-header --no-annotate --output-file constraints.txt

clean:
	rm -rf .venv build install log src/interlock/_native*.so
