"""Follow the stage of ageing, as people assign it and as the active network tells it."""
