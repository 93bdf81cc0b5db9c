"""From a recording with no labels to a model that is tuned on it."""
