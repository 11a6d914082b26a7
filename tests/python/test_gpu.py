"""PyTorch and JAX read staged batches long after Python has dropped them."""

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

pytestmark = pytest.mark.skipif(isofeed.cuda_device_count() == 0, reason="no GPU")

STEPS = 100
ROWS = 4096
DATA = Dataset.range(STEPS * ROWS).cast("int32").batch(ROWS).prefetch(2)
EXPECTED = np.arange(STEPS * ROWS).reshape(STEPS, ROWS)


def wrong_steps(copies):
    return int((np.stack(copies) != EXPECTED).any(axis=1).sum())


def read_with_torch(stream, tell_the_stream=True):
    torch = pytest.importorskip("torch")
    copies = torch.zeros(STEPS, ROWS, dtype=torch.int32, device="cuda")
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for batch in DATA.iterate(device="cuda:0"):
            if tell_the_stream:
                tensor = batch.torch()["value"]
            else:
                tensor = torch.from_dlpack(batch["value"].__dlpack__(stream=-1))
            torch.cuda._sleep(10_000_000)
            copies[batch.step].copy_(tensor)
    torch.cuda.synchronize()
    return copies.cpu().numpy()


def test_torch_on_delayed_streams():
    torch = pytest.importorskip("torch")
    for stream in torch.cuda.default_stream(), torch.cuda.Stream():
        assert wrong_steps(read_with_torch(stream)) == 0
    # The delay is long enough to matter.
    assert wrong_steps(read_with_torch(torch.cuda.Stream(), False)) > 0


def read_with_jax():
    jax = pytest.importorskip("jax")

    @jax.jit
    def delay(matrix):
        for _ in range(8):
            matrix = jax.numpy.tanh(matrix @ matrix)
        return matrix

    matrix = delay(jax.numpy.ones((4096, 4096)))
    copy = jax.jit(lambda values, late: values * (late[0, 0] > 0))
    copies, addresses = [], set()
    for batch in DATA.iterate(device=jax.devices()[0]):
        values = batch.jax()["value"]
        addresses.add(values.unsafe_buffer_pointer())
        matrix = delay(matrix)
        copies.append(copy(values, matrix))
        if batch.step % 20 == 19:
            matrix.block_until_ready()
    return copies, addresses


def test_jax_on_a_delayed_stream():
    copies, addresses = read_with_jax()
    assert wrong_steps(copies) == 0
    # JAX did lag behind the ring, and did give buffers back.
    assert 5 < len(addresses) < STEPS


def test_kept_tensors_masks_and_ragged_features():
    torch = pytest.importorskip("torch")
    kept = [batch.torch()["value"] for batch in DATA.iterate(device="cuda")]
    assert kept[0].is_cuda and wrong_steps([x.cpu().numpy() for x in kept]) == 0

    text = Dataset.from_source([b"ab", b"c"]).batch(3, pad_remainder=True)
    (batch,) = text.iterate(device=torch.device("cuda", 0))
    assert torch.from_dlpack(batch.mask).tolist() == [True, True, False]
    assert [row.tolist() for row in batch.torch()["value"]] == [[97, 98], [99], []]
    first, second = (batch.torch()["value"].values for _ in range(2))
    assert first.data_ptr() == second.data_ptr()


def test_checksums_are_those_of_the_host():
    pixels = np.random.default_rng(0).integers(0, 256, (999, 8, 8, 3), np.uint8)
    data = Dataset.from_tensor_slices(pixels).shuffle()
    data = data.normalize(scale=1 / 255, mean=0.5, dtype="bfloat16").batch(64)
    tallies = set()
    for options in {}, {"device": "cuda"}, {"device": "cuda", "resident_bytes": 2**20}:
        batches = data.iterate(checksums="order_and_content", **options)
        assert len(list(batches)) == 16
        tallies.add(batches.tally)
    assert len(tallies) == 1
