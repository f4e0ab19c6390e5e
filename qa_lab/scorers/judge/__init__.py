"""The built-in judge of written answers. docs/judging.md describes it."""
