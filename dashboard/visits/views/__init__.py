"""Serve the pages of visits, of off-line tests and of the comparison."""
