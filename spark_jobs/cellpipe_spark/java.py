"""Whether Spark can start here. This module does not import it."""

import os
import re
import subprocess
from functools import cache

OLDEST = 17


@cache
def is_available() -> bool:
    home = os.environ.get("JAVA_HOME")
    command = [f"{home}/bin/java" if home else "java", "-version"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError:
        return False
    version = re.search(r'version "(\d+)', answer.stderr)
    return version is not None and int(version[1]) >= OLDEST
