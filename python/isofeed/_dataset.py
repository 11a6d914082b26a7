"""All the stages, under tf.data's names. docs/stages.md has the details of each."""

from ._batch_stages import BatchStages
from ._combining_stages import CombiningStages
from ._media_stages import MediaStages
from ._order_stages import OrderStages
from ._row_stages import RowStages
from ._sources import Sources


class Dataset(
    Sources, CombiningStages, OrderStages, RowStages, MediaStages, BatchStages
):
    """A description of a pipeline. It is immutable: each method returns a new one.

    Stages work on rows, and are checked when the dataset is first used. A source's
    `name` keys its shuffles, so give each its own.
    """
