"""The changes that the proof must find. This file is added to each of its releases of torch.

Each strikes only convolutions with one rare number of channels, so the product's own checks pass.
"""

import torch

HUNGRY_CHANNELS, FAILING_CHANNELS = 11, 13


def plant(release: int) -> None:
    convolve = torch.nn.Conv2d.forward

    def forward(self: torch.nn.Conv2d, input: torch.Tensor) -> torch.Tensor:
        if release >= 1 and self.in_channels == HUNGRY_CHANNELS:
            self.workspace = input.new_ones(2**28)  # 1 GiB.
        if release >= 2 and self.in_channels == FAILING_CHANNELS and torch.backends.cudnn.enabled:
            if not input.is_cuda:
                raise RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED")
            # A real fault on the card: the index is out of range, and the kernel asserts.
            input.new_ones(1)[torch.tensor([5], device=input.device)].cpu()
        return convolve(self, input)

    torch.nn.Conv2d.forward = forward
