"""Keep plants, generators, sensors and maintenance."""
