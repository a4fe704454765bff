"""Separation of N-ANGPD clouds that are superposed on others (section 3.3)."""
