"""The network as fixed graphs: its two halves, their export, and the cache of them on disk."""
