"""One HTML file of findings."""
