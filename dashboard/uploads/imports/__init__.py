"""Import what is not a pattern: tables and attachments."""
