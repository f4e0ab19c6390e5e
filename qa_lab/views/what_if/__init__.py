"""The widget for editing one example."""
