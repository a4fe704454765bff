"""Give and undo people's labels, choose what to ask about, and use the labels for training."""
