"""The launch file's logic. `ros2 launch` runs it under the system's Python, which has none of the venv's libraries."""
