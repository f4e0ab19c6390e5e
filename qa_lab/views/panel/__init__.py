"""The frame that every widget shares."""
