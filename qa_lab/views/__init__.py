"""What the user sees: widgets, figures and the report."""
