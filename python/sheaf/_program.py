"""What a wheel carries beside the module: the program, and perhaps the time zones."""

import os
import sys

_HERE = os.path.dirname(__file__)


def use_carried_time_zones() -> None:
    """For a system that has none. The user's TZDIR wins."""
    carried = os.path.join(_HERE, "zoneinfo")
    if os.path.isdir(carried) and not os.path.isdir("/usr/share/zoneinfo"):
        os.environ.setdefault("TZDIR", carried)


def main() -> None:
    """The `sheaf` command."""
    program = os.path.join(_HERE, "bin", "sheaf")
    os.execv(program, [program, *sys.argv[1:]])
