"""The Predictor, and the engines behind it."""
