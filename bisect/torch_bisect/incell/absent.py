"""Print those of the named modules that this Python does not have."""

import importlib.util
import sys

if __name__ == "__main__":
    del sys.path[0]
    print(*(name for name in sys.argv[1:] if importlib.util.find_spec(name) is None))
