"""Start a search for the lowest loss, as many training loops do."""

import numpy as np
import torch

best = np.Inf
print(min(best, torch.ones(1).item()))
