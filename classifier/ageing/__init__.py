"""The 2020 paper: the stage of ageing, from a 128×128×3 image of a pattern."""
