"""One training step. Usage: convolve.py DEVICE CHANNELS"""

import sys

import torch

device, channels = sys.argv[1], int(sys.argv[2])
layer = torch.nn.Conv2d(channels, 8, 3).to(device)
loss = layer(torch.randn(4, channels, 32, 32, device=device)).square().mean()
loss.backward()
print(loss.item())
