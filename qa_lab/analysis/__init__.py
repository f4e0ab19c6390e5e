"""From predictions to findings: kinds, samples, slices, comparisons, probes and tags."""
