"""The models, and how one is loaded.

To read the paper's, start with `network.py`, which joins an encoder to a layer from `attention.py` and one from
`output.py`. Their sizes and training settings are the presets in `settings.py`.
"""
