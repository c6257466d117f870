"""The steps of a run, as plain functions and as Kubeflow components."""

import sys
from pathlib import Path

# A model of 0.1.0 or 0.2.0 that was loaded before cellpipe was first imported has left its own copy
# in the library's place. The model keeps the modules that it has, and these steps need today's.
for _code in sys.path[:]:
    if Path(_code, "cellpipe").exists() and Path(_code, "../MLmodel").exists():
        sys.path.remove(_code)
        for _name, _module in list(sys.modules.items()):
            if _name.startswith("cellpipe") and getattr(_module, "__file__", "").startswith(_code):
                del sys.modules[_name]
