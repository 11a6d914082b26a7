import data
import lightning
from torch_model import Model

import isofeed.torch


class Module(lightning.LightningModule):
    def __init__(self, seen):
        super().__init__()
        self.model = Model(seen)

    def training_step(self, batch):
        return self.model(**batch)

    def configure_optimizers(self):
        return self.model.optimizer()


def train(folder, seen, *, rank, ranks, stop, resume):
    # The whole job is run, and its checkpoint of the step `stop` is kept.
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", save_top_k=-1, **_when_to_save(stop)
    )
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=ranks,
        strategy="ddp" if ranks > 1 else "auto",
        max_epochs=data.EPOCHS,
        callbacks=[saver],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    module = Module(seen)
    path = folder / f"step={resume}.ckpt" if resume else None
    trainer.fit(module, isofeed.torch.DataLoader(data.dataset()), ckpt_path=path)
    del seen[stop or len(seen) :]
    return module.model.weights()


def _when_to_save(stop):
    """Step 5 is saved by the count of steps, and step 10 as an epoch's end."""
    if stop == 2 * data.STEPS_IN_EPOCH:
        return {"every_n_epochs": 1}
    return {"every_n_train_steps": stop or data.STEPS}
