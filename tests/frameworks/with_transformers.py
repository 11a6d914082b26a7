import data
import transformers
from torch_model import Model

import isofeed.transformers


def train(folder, seen, *, rank, ranks, stop, resume):
    # The whole job is run, and its checkpoint of the step `stop` is kept.
    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=data.EPOCHS,
        learning_rate=0.01,
        save_steps=stop or data.STEPS,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    model = Model(seen)
    trainer = isofeed.transformers.Trainer(
        model, arguments, train_dataset=data.dataset()
    )
    trainer.train(str(folder / f"checkpoint-{resume}") if resume else None)
    trainer.accelerator.wait_for_everyone()
    del seen[stop or len(seen) :]
    return model.weights()
