"""Opens the estimators that 0.1.0 and 0.2.0 pickled, which name classes of `cellpipe.data`.

Those objects are passed over: an estimator reads its fields from the files in its pickle.
"""

import sys
from types import ModuleType

for _name, _classes in {
    "fields": ["Field"],
    "transforms": ["DatePart", "DaysBetween", "HasWord", "Words"],
}.items():
    sys.modules[f"{__name__}.{_name}"] = _module = ModuleType(f"{__name__}.{_name}")
    vars(_module).update({one: type(one, (), {}) for one in _classes})
