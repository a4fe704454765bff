"""The forms of the pages. templates/parts/field.html draws any of their fields."""
