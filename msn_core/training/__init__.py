"""Training from a recipe. Needs the `train` extra."""
