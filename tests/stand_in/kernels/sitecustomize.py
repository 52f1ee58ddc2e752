"""A stand-in for the card: a real torch says that it has one. Repros then plant its faults."""

import sys

machinery = sys.modules["_frozen_importlib"]
load = machinery._find_and_load


def find_and_load(name, *rest):
    module = load(name, *rest)
    if name == "torch" and hasattr(module, "cuda"):
        # Only to the probe. torch itself would go on to launch a kernel.
        module.cuda.is_available = lambda: sys.argv[0].endswith("probe.py")
    return module


machinery._find_and_load = find_and_load
