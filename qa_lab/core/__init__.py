"""The task's vocabulary: the model protocol, text, metrics, intervals, messages and safe writing."""
