"""What the pages, exports and reports say, apart from their charts."""
