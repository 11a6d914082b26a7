"""The model of the frameworks that stand on PyTorch."""

import data
import torch


class Model(torch.nn.Module):
    def __init__(self, seen):
        super().__init__()
        torch.manual_seed(0)
        self.linear = torch.nn.Linear(4, 1)
        self.seen = seen

    def forward(self, x, y):
        self.seen.append(data.numbers_of(x))
        return {"loss": torch.nn.functional.mse_loss(self.linear(x), y)}

    def optimizer(self):
        return torch.optim.Adam(self.parameters(), lr=0.01)

    def weights(self):
        return torch.nn.utils.parameters_to_vector(self.parameters()).tolist()
