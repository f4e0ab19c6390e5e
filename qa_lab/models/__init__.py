"""The models, and how one is loaded.

The paper's are `network.py`, `attention.py` and `output.py`, with their presets in `settings.py`. What goes past
the paper is in `reading.py` and `transformer.py`.
"""
