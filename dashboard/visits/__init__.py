"""Show and type test visits and off-line tests, and compare phases and sister units."""
