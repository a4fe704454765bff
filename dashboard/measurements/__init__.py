"""Keep measurements, their analyses and patterns, and the values that they give for each visit."""
