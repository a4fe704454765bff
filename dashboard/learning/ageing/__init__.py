"""Follow the stage of ageing.

What people assign, the networks trained on it, and what the active one says.
"""
