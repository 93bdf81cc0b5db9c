"""Running the model over recorded bags, with no ROS installed. Needs the `bag` extra."""
