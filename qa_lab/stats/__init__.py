"""What a table shows: scores, slices, the finder, comparison and confidence."""
