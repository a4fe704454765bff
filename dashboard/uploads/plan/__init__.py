"""Plan: work out what the files of a batch hold and where it belongs, and what a person must decide."""
