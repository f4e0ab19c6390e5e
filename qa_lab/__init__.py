"""qa_lab: why does this question-answering system fail?

`__init__.pyi` lists the public names. Each is imported on first use, so that analysis never loads TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
