"""Learning, correcting and explaining a model's surface ozone bias.

Training and explaining need the `surface` extra, which they import when called. Correcting does not.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
