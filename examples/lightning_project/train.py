"""Train, and load the weights of the checkpoint that Lightning wrote."""

from pathlib import Path

import lightning
import torch
from model import Line

model = Line(Path("points.csv"))
trainer = lightning.Trainer(max_epochs=2, devices=1)
trainer.fit(model)
checkpoint = torch.load(trainer.checkpoint_callback.best_model_path)
model.load_state_dict(checkpoint["state_dict"])
