from glob import glob

from setuptools import find_packages, setup

SHARE = "share/amsod_ros"
ROS_WHEELS = ["rclpy[fastrtps]", "sensor-msgs", "diagnostic-msgs", "std-srvs", "visualization-msgs"]

setup(
    name="amsod_ros",
    version="0.5.0",
    description="Salient object detection for ROS 2, from any mix of colour, depth and thermal cameras.",
    license="Apache-2.0 AND LicenseRef-amsod-weights",
    license_files=["LICENSE", "msn_core/weights/TERMS.md"],
    python_requires=">=3.10",  # A robot's ROS decides its Python, and Humble's is 3.10.
    packages=find_packages(include=["amsod_ros*", "amsod_tools*", "msn_core*"]),
    package_data={
        "amsod_ros": ["dds/*.xml"],
        "msn_core.weights": ["*.safetensors", "TERMS.md"],
        "msn_core.training": ["recipes/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/amsod_ros"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", glob("launch/*.launch.py")),
        (f"{SHARE}/config", glob("config/*.*")),
        (f"{SHARE}/config/presets", glob("config/presets/*.yaml")),
    ],
    install_requires=[
        "av>=14.1",
        "isal>=1.6",
        "numpy>=1.21",
        "onnx",
        "opencv-python-headless>=4.11",  # Earlier ones decode half a JPEG without complaint.
        "openvino>=2025.1; platform_machine in 'x86_64 aarch64 AMD64 arm64'",
        "pillow>=8",
        "pytransform3d>=3.14",
        "pyyaml",
        "rich",
        "safetensors>=0.6.2",
        "scipy",
        "timm>=1.0.27",  # Before it, Muon ignores the learning rate for vectors.
        "torch>=2.5.0a0",  # JetPack's builds are pre-releases, which >=2.5 would replace.
        "tifffile>=2023.2",
        "typer>=0.18",
    ],
    extras_require={
        "train": ["accelerate>=1", "psutil", "pydantic>=2", "scikit-image", "tensorboard"],
        "plot": ["matplotlib", "scikit-learn"],
        "bag": ["mcap", "rosbags>=0.11", "zstandard"],
        "demo": ["pillow>=9.1", "psutil", "scikit-image"],
        # Only for machines with no ROS installed.
        "ros-wheels": [f"ros-{name}" for name in ROS_WHEELS],
        "jazzy-wheels": [f"ros-jazzy-{name}" for name in ROS_WHEELS],
        "dev": [
            "hypothesis",
            "mypy",
            "pytest",
            "pytest-xdist",
            "ruff",
            "types-psutil",
            "types-PyYAML",
        ],
    },
    entry_points={"console_scripts": ["amsod = amsod_tools.cli.__main__:main", "amsod_node = amsod_ros.__main__:main"]},
    zip_safe=False,
)
