"""From a mask to objects, 3D points and pictures for people."""
