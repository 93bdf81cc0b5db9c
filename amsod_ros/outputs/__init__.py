"""One small publisher for each output. None does any work without a subscriber."""
