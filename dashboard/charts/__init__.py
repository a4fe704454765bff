"""Plotly figures as plain dicts. `{% chart %}` puts one on a page, and charts.js draws it."""
