"""The amsod ROS 2 node and the `amsod` command."""
