"""Changing the input: edits, rewrites, distractors and challenge sets."""
