"""Plants, generators, sensors and maintenance."""
