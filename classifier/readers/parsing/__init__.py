"""Parse what people write: column headings, units, dates and the names of files."""
