"""What the formats share: grids, columns and named arrays of numbers become a checked `Recording`."""
