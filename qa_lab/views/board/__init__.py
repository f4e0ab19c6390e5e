"""The widget for sorting notes into categories."""
