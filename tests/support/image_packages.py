"""What an image can import, going by its Dockerfile, without building it."""

import os
import re
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def absent_from(kind):
    """The modules that are installed here, but not there."""
    recipe = (Path(__file__).parents[2] / f"docker/{kind}.Dockerfile").read_text()
    listed = re.search(r"constraints\.txt \\\n(.*?[^\\])\n", recipe, re.DOTALL)[1]
    wanted, present = [*re.findall(r"[\w-]+", listed), "onnxruntime"], {"cellpipe"}
    while wanted:
        if (name := canonicalize_name(wanted.pop())) not in present:
            present.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            wanted += [one.name for one in needs if not one.marker or one.marker.evaluate()]
    owners = metadata.packages_distributions()
    return [name for name in owners if present.isdisjoint(map(canonicalize_name, owners[name]))]


def environment(kind, folder):
    """With it, Python finds only the image's packages."""
    blocking = f"import sys\nsys.modules.update(dict.fromkeys({absent_from(kind)!r}))\n"
    (folder / "sitecustomize.py").write_text(blocking)
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}
