# With ROS 2 sourced, everything here uses that ROS. Without, real rclpy comes from PyPI.
PYTHON ?= python3
VENV ?= .venv
PIP_ARGS ?=
WHEELS ?= ros-wheels
BIN := $(VENV)/bin
READY := $(VENV)/ready-$(or $(ROS_DISTRO),wheels)
# A sourced ROS brings pytest plugins that need its own, older pytest.
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest -p xdist.plugin

.PHONY: setup demo test lint test-node test-pictures test-jazzy test-explore test-ros test-gpu

setup: $(READY)

$(READY): setup.py
	@if ls $(VENV)/ready-* 2>/dev/null | grep -qvx '$(READY)'; then \
		echo "$(VENV) was set up for another ROS; remove it, or pass VENV=another-folder"; exit 1; fi
ifdef ROS_DISTRO
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(BIN)/python -m pip list --format=freeze | grep -E '^(numpy|torch|torchvision)==' > $(VENV)/constraints.txt
	$(BIN)/python -m pip install --upgrade pip "setuptools<80" "packaging>=24.2"
	$(BIN)/python -m pip install -c $(VENV)/constraints.txt "setuptools<80" -e ".[train,plot,bag,demo,dev]" $(PIP_ARGS)
else
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -e ".[train,plot,bag,demo,dev,$(WHEELS)]" $(PIP_ARGS)
endif
	@# The tests hold our scores to this library's. It asks for a scikit-image that has no build for recent Pythons.
	$(BIN)/python -m pip install --no-deps "pysodmetrics>=1.6"
	touch $@

demo: $(READY)
	$(BIN)/amsod prepare
	$(BIN)/amsod demo

lint: $(READY)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

# The node's tests keep to real time, so they never run beside those that train and export.
test: lint
	OMP_NUM_THREADS=1 $(PYTEST) -n 2 --dist worksteal --ignore test/node
	$(MAKE) test-node

# One at a time: a node and its cameras need both cores of a small machine, and a starved camera drops frames.
test-node: $(READY)
	$(PYTEST) test/node

test-pictures: $(READY)
	$(PYTEST) -n 2 test/inputs test/core/test_sensors.py

# Each distro's wheels need a venv of their own. This one also has Jazzy's Python, and the oldest libraries there.
test-jazzy: export PYENV_VERSION = 3.12
test-jazzy:
	$(MAKE) test-pictures test-node PYTHON=python3.12 VENV=$(VENV)-jazzy WHEELS=jazzy-wheels \
		PIP_ARGS="-c test/oldest.txt $(PIP_ARGS)"

# The property tests draw the same examples on each run. This draws new ones; keep what it finds as an @example.
EXAMPLES ?= 3000
test-explore: $(READY)
	AMSOD_EXAMPLES=$(EXAMPLES) $(PYTEST) -p _hypothesis_pytestplugin -n 2 -m hypothesis test/core test/inputs

# The tests that need ROS packages with no wheel. Each skip names the package that was missing.
test-ros: $(READY)
	$(PYTEST) -m ros_package

# Needs a GPU, and PYTHON with torch, timm, OpenCV, PyYAML, typer and pytest. It needs no ROS, OpenVINO, venv or network.
test-gpu:
	$(PYTHON) -m pytest -m cuda test/core/test_devices.py
	$(PYTHON) -m amsod_tools.cli bench network --device cuda
	$(PYTHON) -m amsod_tools.cli bench network --device cuda --model paper
