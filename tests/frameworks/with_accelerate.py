import accelerate
import data
from torch_model import Model

import isofeed.accelerate


def train(folder, seen, *, rank, ranks, stop, resume):
    accelerator = accelerate.Accelerator(cpu=True)
    model = Model(seen)
    shared, optimizer = accelerator.prepare(model, model.optimizer())
    loader = isofeed.accelerate.prepare(accelerator, data.dataset())
    if resume:
        accelerator.load_state(folder)

    for _ in range(loader.epoch, data.EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            accelerator.backward(shared(**batch)["loss"])
            optimizer.step()
            if len(seen) == stop:
                accelerator.save_state(folder)
                accelerator.wait_for_everyone()
                return None
    return model.weights()
