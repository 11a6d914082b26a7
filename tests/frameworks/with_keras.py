import data
import jax
import keras
import numpy as np
from with_jax import connect

import isofeed.keras


class Model(keras.Model):
    """Keeps its last inputs in a weight, where a callback can read them."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.dense = keras.layers.Dense(1, kernel_initializer="zeros")
        self.inputs_seen = self.add_weight((8, 4), "zeros", trainable=False)

    def call(self, x):
        # Keras first traces this with only the local rows.
        self.inputs_seen.assign(keras.ops.tile(x, (8 // len(x), 1)))
        return self.dense(x)


class Watcher(keras.callbacks.Callback):
    def __init__(self, seen, rows, stop, path):
        super().__init__()
        self.seen, self.rows, self.stop, self.path = seen, rows, stop, path

    def on_train_batch_end(self, batch, logs=None):
        self.seen.append(data.numbers_of(self.model.inputs_seen.numpy()[self.rows]))
        if len(self.seen) == self.stop:
            self.model.save_weights(self.path)
            self.model.stop_training = True


def train(folder, seen, *, rank, ranks, stop, resume):
    connect(rank, ranks)
    if ranks > 1:
        distribution = keras.distribution.DataParallel(devices=jax.devices())
        keras.distribution.set_distribution(distribution)
    model = Model()
    model(np.zeros((8, 4), np.float32))
    model.compile(keras.optimizers.Adam(0.01), "mse")
    model.optimizer.build(model.trainable_variables)
    path = folder / f"{rank}.weights.h5"
    if resume:
        model.load_weights(path)
    watcher = Watcher(
        seen, slice(rank * 8 // ranks, (rank + 1) * 8 // ranks), stop, path
    )
    # Keras may call a callback late, on another thread, unless it is told not to.
    watcher.async_safe = False
    isofeed.keras.fit(
        model,
        data.dataset(),
        "x",
        "y",
        epochs=data.EPOCHS,
        callbacks=[watcher],
        verbose=0,
    )
    return model.dense.kernel.numpy().tolist()
