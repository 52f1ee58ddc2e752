"""A cuDNN convolution and a GRU's backward pass, checked against the CPU. Usage: ... cuda|cpu"""

import copy
import sys
from typing import Any, List

import torch

# Loose enough for TF32, which cuDNN uses by default from Ampere on.
TOLERANCE = 0.02


def results(module: Any, inputs: Any, device: str) -> List[Any]:
    module = copy.deepcopy(module).to(device)
    inputs = inputs.to(device)
    if device == "cuda" and not torch.backends.cudnn.is_acceptable(inputs):
        raise RuntimeError("cuDNN is not used for this input")
    output = module(inputs)
    output = output[0] if isinstance(output, tuple) else output
    output.pow(2).sum().backward()
    return [output.detach().cpu()] + [weight.grad.cpu() for weight in module.parameters()]


def main(device: str) -> None:
    torch.manual_seed(0)
    checks = (
        ("convolution", torch.nn.Conv2d(8, 16, 3), torch.randn(4, 8, 32, 32)),
        ("GRU", torch.nn.GRU(16, 32, num_layers=2), torch.randn(20, 4, 16)),
    )
    for name, module, inputs in checks:
        for got, want in zip(results(module, inputs, device), results(module, inputs, "cpu")):
            error = float((got - want).norm() / want.norm())
            if not error <= TOLERANCE:
                raise RuntimeError(f"the {name} differs from the CPU's by {error:.1%}")
        print(f"{name}: forward and backward agree with the CPU")


if __name__ == "__main__":
    main(sys.argv[1])
