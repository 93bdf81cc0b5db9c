"""The ways to run the network. `runtime.select` imports only the one that it needs."""
