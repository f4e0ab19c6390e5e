"""The task: examples, answers, the model protocol, metrics, tokens and files."""
