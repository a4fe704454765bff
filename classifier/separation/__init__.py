"""Separation of N-ANGPD clouds that are superposed on others (section 3.3)."""

CELL = 2  # The separation works on a grid whose cells are this many pixels a side.
