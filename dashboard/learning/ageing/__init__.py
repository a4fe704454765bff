"""The stage of ageing: what people assign, the networks trained on it, and what the active one says."""
