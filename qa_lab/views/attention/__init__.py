"""Where a model looked, as a widget and as a figure."""
