# docker build -t amsod --build-arg DISTRO=humble .
# docker run --rm --network host --ipc host amsod
# DISTRO is humble, jazzy or lyrical. docs/robot.md explains the steps.
ARG DISTRO=jazzy
FROM ros:${DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

WORKDIR /ws
COPY package.xml src/amsod/
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install -y --from-paths src --ignore-src \
    && rm -rf /var/lib/apt/lists/*

# PyTorch's CPU build is a tenth the size. For a GPU, pass --build-arg TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/ws/.venv/bin:$PATH
RUN python3 -m venv --system-site-packages .venv \
    && pip install --no-cache-dir --upgrade pip "setuptools<80" "packaging>=24.2" \
    && pip list --format=freeze | grep -E '^(numpy|torch|torchvision)==' > constraints.txt \
    && pip install --no-cache-dir -c constraints.txt --index-url "$TORCH_INDEX" torch torchvision

COPY . src/amsod
# The last step downloads and prepares the default model, so that every container starts quickly.
# If it cannot reach huggingface.co, the build goes on and the image runs the `fast` model.
RUN pip install --no-cache-dir -c constraints.txt "./src/amsod[bag]" \
    && source "/opt/ros/$ROS_DISTRO/setup.bash" \
    && python -m colcon build \
    && amsod prepare

ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "amsod"]
CMD ["ros2", "launch", "amsod_ros", "msn.launch.py"]
