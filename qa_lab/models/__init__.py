"""The models: word vectors, layers, presets, decoding and checkpoints."""
