"""The widget for browsing slices."""
