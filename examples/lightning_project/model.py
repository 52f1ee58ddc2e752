from pathlib import Path

import lightning
import torch


class Line(lightning.LightningModule):
    def __init__(self, data: Path) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.fit = torch.nn.Linear(1, 1)

    def train_dataloader(self) -> torch.utils.data.DataLoader:
        rows = [line.split(",") for line in self.hparams.data.read_text().split()]
        points = torch.tensor([[float(x), float(y)] for x, y in rows])
        return torch.utils.data.DataLoader(points, batch_size=2)

    def training_step(self, batch: torch.Tensor, _: int) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.fit(batch[:, :1]), batch[:, 1:])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.05)
