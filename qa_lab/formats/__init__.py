"""Users' files in: datasets, predictions, sheets and downloads."""
