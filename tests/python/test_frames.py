"""Tables as sources."""

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

pd = pytest.importorskip("pandas")
LARGE = 2**60 + 1
FRAME = pd.DataFrame({"id": [LARGE, 2], 7: np.float32([0.5, 1])}, index=[9, 3])


def test_each_column_is_a_feature_of_its_own_dtype():
    (batch,) = Dataset.from_tensor_slices(FRAME).batch(2)
    assert list(batch) == ["id", "7"]
    assert (batch["id"].tolist(), batch["7"].dtype) == ([LARGE, 2], np.float32)


def test_a_table_inside_a_tuple_is_one_feature_unless_that_changes_values():
    with pytest.raises(isofeed.Error, match='column "id"; give the table by itself'):
        Dataset.from_tensor_slices((FRAME, [0, 1]))
    (batch,) = Dataset.from_tensor_slices((FRAME[1:], [0]))
    assert batch["0"].tolist() == [[2, 1]]


def test_missing_integers_must_be_filled_in():
    frame = pd.DataFrame({"id": pd.array([LARGE, None], "Int64")})
    with pytest.raises(isofeed.Error, match='"id" holds integers.*fill'):
        Dataset.from_tensor_slices(frame)
    (batch,) = Dataset.from_tensor_slices(frame.fillna(0).astype("int64")).batch(2)
    assert batch["id"].tolist() == [LARGE, 0]


def test_text_needs_a_dict_for_each_row():
    frame = pd.DataFrame({"text": ["ab"], "label": [1]})
    with pytest.raises(isofeed.Error, match='"text".*from_source.*a dict for each'):
        Dataset.from_tensor_slices(frame)
    (batch,) = Dataset.from_source(frame.to_dict("records"))
    assert bytes(batch["text"][0]) == b"ab"


def test_columns_need_names_of_their_own():
    with pytest.raises(isofeed.Error, match="a name of its own"):
        Dataset.from_tensor_slices(pd.DataFrame([[1, 2]], columns=["a", "a"]))
