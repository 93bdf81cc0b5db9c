"""The `amsod` command. Nothing here runs in the node."""
