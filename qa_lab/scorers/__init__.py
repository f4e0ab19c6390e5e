"""Is this answer right? The scorers, and what they share."""
