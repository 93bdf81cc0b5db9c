"""Raw camera pictures to network input. Training, evaluation and every way of predicting share this."""
