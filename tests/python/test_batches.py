"""Batches: no copies, and no surprises for whoever keeps them."""

import gc

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

DATA = Dataset.range(4000).batch(8)


def address(array):
    return array.__array_interface__["data"][0]


def test_kept_arrays_outlive_their_batch_iterator_and_source():
    data = Dataset.from_tensor_slices(np.arange(4000)).batch(8).prefetch(1)
    kept = [batch["value"][2:] for batch in data]
    del data
    gc.collect()
    assert len(list(DATA.as_numpy_iterator())) == 500  # Reuses any freed memory.
    np.testing.assert_array_equal(kept, np.arange(4000).reshape(-1, 8)[:, 2:])


def test_dropped_batches_are_reused():
    assert len({address(batch["value"]) for batch in DATA.prefetch(2)}) <= 12


def test_writing_to_a_batch_changes_no_other():
    source = np.arange(64)
    data = Dataset.from_tensor_slices(source).repeat(9).batch(64).prefetch(1)
    for batch in data:
        assert batch["value"].tolist() == list(range(64)) and batch.mask.all()
        batch["value"][:] = -1
        batch.mask[:] = False


def test_a_batch_knows_its_place():
    data = Dataset.range(10, name="ten").batch(5)
    batch = next(data.iterate(replica=1, replicas=2, first_epoch=3, start_step=1))
    assert (batch.epoch, batch.step, batch.replica) == (3, 1, 1)
    assert (batch.rows, batch.first_row, batch.global_rows) == (2, 3, 5)
    assert batch.records() == [
        isofeed.RecordRef(i, "ten", i + 5, 0, 0, 0) for i in (3, 4)
    ]
    assert [batch["value"][rows].tolist() for rows in batch.split(3)] == [[8], [9], []]
    with pytest.raises(KeyError, match="only.*value"):
        batch["other"]


def test_ragged_rows_can_be_split():
    (batch,) = Dataset.from_source([b"a", b"bb", b"ccc"]).batch(3)
    parts = [list(map(bytes, batch["value"][rows])) for rows in batch.split(4)]
    assert parts == [[b"a"], [b"bb"], [b"ccc"], []]


def test_a_replica_may_get_no_rows():
    (batch,) = Dataset.from_source(["a"]).iterate(replica=1, replicas=2)
    assert (len(batch["value"]), batch.mask.shape) == (0, (0,))


def test_bfloat16_goes_through_dlpack():
    tensor = next(iter(DATA.cast("bfloat16")))["value"]
    assert isinstance(tensor, isofeed.Tensor)
    assert (tensor.dtype, tensor.shape) == ("bfloat16", (8,))
    assert tensor.__dlpack_device__() == (1, 0)
    assert '"dltensor"' in repr(tensor.__dlpack__())
    assert "dltensor_versioned" in repr(tensor.__dlpack__(max_version=(1, 1)))
    with pytest.raises(BufferError):
        tensor.__dlpack__(stream=7)


def test_torch_shares_the_memory():
    torch = pytest.importorskip("torch")
    batch = next(iter(DATA))
    assert batch.torch()["value"].data_ptr() == address(batch["value"])
    kept = [b.torch()["value"] for b in Dataset.range(200).cast(torch.bfloat16)]
    assert torch.equal(torch.cat(kept), torch.arange(200, dtype=torch.bfloat16))
    (text,) = Dataset.from_source([b"ab", b"c"]).batch(2)
    assert [row.tolist() for row in text.torch()["value"]] == [[97, 98], [99]]


def test_jax_shares_the_memory():
    pytest.importorskip("jax")
    data = DATA.cast("int32")
    batch = next(iter(data))
    assert batch.jax()["value"].unsafe_buffer_pointer() == address(batch["value"])
    kept = [batch.jax()["value"] for batch in data]
    np.testing.assert_array_equal(np.concatenate(kept), np.arange(4000))


def test_dlpack_copies_on_request():
    class Asking:
        """Asks for a copy on any version of NumPy."""

        def __dlpack__(self, **options):
            return tensor.__dlpack__(**{**options, "copy": True})

        def __dlpack_device__(self):
            return tensor.__dlpack_device__()

    batch = next(iter(DATA))
    tensor = isofeed.Tensor(batch._core, 0, False)
    copy = np.from_dlpack(Asking())
    assert address(np.from_dlpack(tensor)) == address(batch["value"])
    batch["value"][:] = -1
    assert copy.tolist() == list(range(8))
    assert next(iter(DATA.cast("bfloat16")))["value"].__dlpack__(copy=True)
    with pytest.raises(BufferError, match="device"):
        tensor.__dlpack__(dl_device=(2, 0))


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_the_mask_comes_on_request(library):
    pytest.importorskip(library)
    data = Dataset.range(1).batch(2, pad_remainder=True)
    export = getattr(next(iter(data)), library)
    assert list(export()) == ["value"]
    assert export(mask=True)["mask"].tolist() == [True, False]

    export = getattr(next(iter(data.rename("value", "mask"))), library)
    with pytest.raises(isofeed.Error, match='mask="row_mask"'):
        export(mask=True)
    assert export(mask="row_mask")["row_mask"].tolist() == [True, False]


@pytest.mark.parametrize(
    "value", [np.int64(2**40 + 5), np.int64(-(2**31) - 1), np.uint64(2**32), 1e300]
)
@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_jax_changes_no_value_to_fit_32_bits(value, as_on_a_gpu, monkeypatch):
    jax = pytest.importorskip("jax")
    fitting = {"n": [-(2**31), 2**31 - 1], "x": [0.1, np.inf]}
    data = Dataset.from_tensor_slices({**fitting, "big": [value, value]}).batch(2)
    if as_on_a_gpu:
        on_device = isofeed._batch._extremes_on_device
        monkeypatch.setattr(isofeed._batch, "_values_to_check", on_device)
    with pytest.raises(isofeed.Error, match='"big" holds.*jax_enable_x64'):
        next(iter(data)).jax()
    assert next(iter(data.select("n", "x"))).jax()["n"].tolist() == fitting["n"]
    jax.config.update("jax_enable_x64", True)
    try:
        assert next(iter(data)).jax()["big"].tolist() == [value, value]
    finally:
        jax.config.update("jax_enable_x64", False)
