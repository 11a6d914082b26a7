"""The job that every framework trains on. A row's first input is its number."""

import numpy as np

from isofeed import Dataset

EPOCHS = 3
STEPS_IN_EPOCH = 5
STEPS = EPOCHS * STEPS_IN_EPOCH
_ROWS = 8 * STEPS_IN_EPOCH


def dataset():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(_ROWS, 4)).astype(np.float32)
    x[:, 0] = np.arange(_ROWS)
    y = rng.normal(size=(_ROWS, 1)).astype(np.float32)
    return Dataset.from_tensor_slices({"x": x, "y": y}).shuffle().batch(8).with_seed(1)


def numbers_of(x):
    return [int(number) for number in x[:, 0]]
