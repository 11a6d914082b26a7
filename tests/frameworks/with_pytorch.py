import data
import torch
from torch_model import Model

import isofeed.torch


def train(folder, seen, *, rank, ranks, stop, resume):
    if ranks > 1 and not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")
    model = Model(seen)
    optimizer = model.optimizer()
    loader = isofeed.torch.DataLoader(data.dataset())
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if resume:
        for name, state in torch.load(folder / "state").items():
            parts[name].load_state_dict(state)
    shared = torch.nn.parallel.DistributedDataParallel(model) if ranks > 1 else model

    for _ in range(loader.epoch, data.EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            shared(**batch)["loss"].backward()
            optimizer.step()
            if len(seen) == stop:
                if rank == 0:
                    states = {name: part.state_dict() for name, part in parts.items()}
                    torch.save(states, folder / "state")
                if ranks > 1:
                    torch.distributed.barrier()
                return None
    return model.weights()
