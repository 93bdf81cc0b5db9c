"""Scoring predictions against labelled sets. Needs the `train` extra."""
