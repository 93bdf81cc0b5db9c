"""What `amsod doctor` hears from the cameras, and what it makes of that."""
