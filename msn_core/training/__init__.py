"""Training from a recipe. Needs the `train` extra."""

from pathlib import Path

RECIPES = Path(__file__).parent / "recipes"
