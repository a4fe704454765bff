"""People's labels: giving and undoing them, choosing what to ask about, and using them for training."""
