"""isofeed.torch.DataLoader by itself. tests/frameworks trains with it."""

import collections
import itertools
import json
import pickle
from pathlib import Path

import pytest

import isofeed
from isofeed import Dataset
from isofeed.torch import DataLoader

torch = pytest.importorskip("torch")

DATA = Dataset.range(20).shuffle().batch(4).with_seed(3)
Box = collections.namedtuple("Box", "corner size")


def values(batches):
    return [batch["value"].tolist() for batch in batches]


def test_each_loop_is_the_next_epoch():
    loader = DataLoader(DATA)
    assert len(loader) == 5
    assert values(loader) + values(loader) == values(DATA.iterate(epochs=2))
    next(iter(loader))
    assert values(loader) == values(DATA.iterate(first_epoch=3))
    loader.set_epoch(1)
    assert values(loader) == values(DATA.iterate(first_epoch=1))


@pytest.mark.parametrize("trained", [0, 2, 5, 6])
@pytest.mark.parametrize("steps_per_epoch", [None, 3])
def test_the_state_is_that_of_the_last_batch_trained_on(trained, steps_per_epoch):
    def stream(loader):
        return itertools.chain.from_iterable(itertools.repeat(loader))

    loader = DataLoader(DATA, reads_ahead=True, steps_per_epoch=steps_per_epoch)
    assert len(list(itertools.islice(stream(loader), trained + 4))) == trained + 4
    for _ in range(trained):
        loader.mark_trained()
    resumed = DataLoader(DATA, steps_per_epoch=steps_per_epoch)
    resumed.load_state_dict(loader.state_dict())
    expected = values(DATA.iterate(epochs=4, start_step=trained, steps=7))
    copy = pickle.loads(pickle.dumps(resumed))
    assert values(itertools.islice(stream(resumed), 7)) == expected
    assert values(itertools.islice(stream(copy), 7)) == expected


def test_an_endless_dataset_has_a_length_only_with_steps_per_epoch():
    endless = Dataset.range(7).repeat().batch(2)
    with pytest.raises(TypeError, match="steps_per_epoch"):
        len(DataLoader(endless))
    loader = DataLoader(endless, steps_per_epoch=2)
    assert values(loader) + values(loader) == [[0, 1], [2, 3], [4, 5], [6, 0]]


def test_items_keep_their_nesting_as_under_pytorchs_loader():
    items = [
        (torch.full((2,), i), {"box": Box(i, 1.5), "name": f"é{i}"}) for i in range(3)
    ]
    (ours,) = DataLoader(Dataset.from_torch(items).batch(3))
    (theirs,) = torch.utils.data.DataLoader(items, 3)
    assert torch.equal(ours[0], theirs[0])
    assert ours[1]["name"] == theirs[1]["name"]
    assert isinstance(ours[1]["box"], Box)
    assert ours[1]["box"].size.tolist() == theirs[1]["box"].size.tolist()


def test_its_logs_verify(tmp_path):
    for replica in range(2):
        log = tmp_path / "{replica}.log"
        loader = DataLoader(DATA, replica=replica, replicas=2, log_to=log)
        assert len(values(loader) + values(loader)) == 10
    assert DATA.verify(sorted(tmp_path.iterdir()), epochs=2)


def test_sharding_twice_names_the_right_way():
    sharded = Dataset.range(20).shard(2, 0).batch(4)
    with pytest.raises(isofeed.InvalidArgumentError, match="sharded twice.*leave"):
        list(DataLoader(sharded, replica=0, replicas=2))
    with pytest.raises(TypeError, match="sampler; leave it out"):
        DataLoader(DATA, sampler=[0])
    for wrapped in DATA, DataLoader(DATA):
        with pytest.raises(TypeError, match="isofeed.transformers.Trainer"):
            list(torch.utils.data.DataLoader(wrapped))


class Wrapper(torch.utils.data.IterableDataset):
    def __init__(self, **options):
        self.options = options

    def __iter__(self):
        return (batch.torch() for batch in DATA.iterate(**self.options))


def test_running_inside_pytorchs_workers_names_the_right_way():
    with pytest.raises(Exception, match="same batches.*isofeed.torch.DataLoader"):
        list(torch.utils.data.DataLoader(Wrapper(), None, num_workers=2))


def test_being_sharded_again_by_accelerate_names_the_right_way():
    loaders = pytest.importorskip("accelerate.data_loader")
    shard = loaders.IterableDatasetShard(
        Wrapper(replica=0, replicas=2), num_processes=2
    )
    with pytest.raises(isofeed.Error, match="sharded twice.*isofeed.accelerate"):
        list(shard)


def test_the_state_that_release_0_2_stored_goes_on():
    stored = Path(__file__).parents[1] / "tool/stored/0.2/loader-state.json"
    data = Dataset.range(40).shuffle().batch(8).with_seed(3)
    loader = DataLoader(data)
    loader.load_state_dict(json.loads(stored.read_text()))
    assert values(loader) == values(data.iterate(first_epoch=1, start_step=2))
