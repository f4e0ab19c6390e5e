"""The results table: running a system, kinds, features, sampling, judging and retrieval stages."""
