"""torch.compile gives what eager mode does. Usage: compiled.py DEVICE"""

import sys

import torch


def gated(values: torch.Tensor) -> torch.Tensor:
    return (values.sin() * values.sigmoid()).sum(dim=1)


inputs = torch.randn(64, 256, device=sys.argv[1])
torch.testing.assert_close(
    torch.compile(gated, fullgraph=True)(inputs), gated(inputs), atol=1e-3, rtol=1e-3
)
