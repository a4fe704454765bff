"""Make and issue reports as PDF. `content` gathers plain data, and templates/reports/ lays it out."""
