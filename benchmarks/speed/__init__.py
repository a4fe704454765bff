"""The speed targets. Each module measures some rows of the table, and can be run alone."""
