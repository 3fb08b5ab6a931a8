"""Lets you run a file of this folder directly, as an editor's Run button does. Do not edit it.

Python then looks for imports only here. This adds the folder above, and gives way to the real
interface.py that is there.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # For editors, which read this file without running it.
    from ..interface import *  # noqa: F403
else:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    del sys.modules[__name__]
    sys.modules[__name__] = import_module("interface")
