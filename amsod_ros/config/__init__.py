"""The node's parameters, and the settings that they give."""
