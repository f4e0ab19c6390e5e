"""The widget for tagging losses."""
