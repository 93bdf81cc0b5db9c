"""Which jobs run, with which cameras and model, and the thread that runs them."""
