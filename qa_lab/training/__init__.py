"""Fitting a model: run folders, resuming and sweeps."""
