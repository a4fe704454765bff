"""What people's words mean: column headings, units, dates and the names of files."""
