"""A Hugging Face tokeniser as a batched map. It works with `tokenizers` 0.x and 1.x."""

import hashlib
import importlib
import itertools
import json
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _schema
from ._batch import Ragged
from ._errors import DataLossError, InvalidArgumentError, NotFoundError

# A token's text, or its id.
Token = str | int

_EXAMPLES = 'a Tokenizer, the path of a tokenizer.json, or a name such as "org/model"'


class Tokenize:
    """Turns each text into its ids. It holds its own copy of the tokeniser."""

    def __init__(
        self,
        tokenizer: object,
        begin: Token | None,
        end: Token | None,
        add_special_tokens: bool,
        dtype: _schema.DType,
    ) -> None:
        definition = json.loads(_load(tokenizer).to_str())
        definition.update(truncation=None, padding=None)
        if definition["model"].get("dropout"):
            raise InvalidArgumentError(
                "the tokenizer has BPE dropout, which is random; set it to None"
            )
        text = json.dumps(definition, sort_keys=True)
        own = _library().Tokenizer.from_str(text)
        self._tokenizer = own.compile() if hasattr(own, "compile") else own
        self._add_special_tokens = bool(add_special_tokens)
        self._some_added_tokens = [t["content"] for t in definition["added_tokens"][:5]]

        first, last = self._ids_that_it_adds()
        self._begin = [n for n in self._ids_of("begin", begin) if [n] != first[:1]]
        self._end = [n for n in self._ids_of("end", end) if [n] != last[-1:]]
        ids = [*self._tokenizer.get_vocab().values(), *first, *last]
        self.dtype = _dtype_for(max([0, *ids, *self._begin, *self._end]), dtype)
        settings = repr((first, self._begin, last, self._end))
        self.version = hashlib.sha256((text + settings).encode()).hexdigest()[:32]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenize) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def name(self) -> str:
        """Datasets with different tokenisers can be combined, as their names differ."""
        return f"tokenize_{self.version[:8]}_{self.dtype}"

    def __call__(self, rows: Mapping[str, Any], _: object) -> Ragged:
        ((name, column),) = rows.items()
        texts = _texts(name, column)
        # In 0.x, this one saves working out where each token lies in the text.
        encode = getattr(self._tokenizer, "encode_batch_fast", None)
        encodings = (encode or self._tokenizer.encode_batch)(
            texts, add_special_tokens=self._add_special_tokens
        )
        return self._joined(encodings)

    def _joined(self, encodings: Sequence[Any]) -> Ragged:
        before, after = len(self._begin), len(self._end)
        sizes = (len(encoding) + before + after for encoding in encodings)
        offsets = [0, *itertools.accumulate(sizes)]
        values = np.empty(offsets[-1], self.dtype)
        ids_of: Callable[[Any], Any] = operator.attrgetter("ids")
        if hasattr(encodings[0], "ids_dlpack"):
            ids_of = _ids_as_array
        for encoding, start, stop in zip(encodings, offsets, offsets[1:], strict=False):
            values[start + before : stop - after] = ids_of(encoding)
        bounds = np.array(offsets, np.int64)
        if before:
            values[bounds[:-1]] = self._begin[0]
        if after:
            values[bounds[1:] - 1] = self._end[0]
        return Ragged(values, bounds)

    def _ids_that_it_adds(self) -> tuple[list[int], list[int]]:
        """Those that the tokeniser's own template puts before and after a text."""
        if not self._add_special_tokens:
            return [], []
        added = self._tokenizer.encode("").ids
        if not added:
            return [], []
        # Any text with tokens shows where the template is split.
        sample = min(self._tokenizer.get_vocab().items(), key=lambda item: -item[1])[0]
        whole = self._tokenizer.encode(f"a {sample}").ids
        bare = self._tokenizer.encode(f"a {sample}", add_special_tokens=False).ids
        for split in range(len(added), 0, -1):
            if whole == added[:split] + bare + added[split:]:
                return added[:split], added[split:]
        return [], added

    def _ids_of(self, role: str, token: Token | None) -> list[int]:
        if token is None:
            return []
        if isinstance(token, str):
            number = self._tokenizer.token_to_id(token)
        else:
            number = operator.index(token)
        if number is None or not 0 <= number < 2**32:
            special = self._some_added_tokens
            raise InvalidArgumentError(
                f"the {role} token {token!r} is not in the vocabulary; give an id, or "
                "the text of a token"
                + (f", such as one of {special}" if special else "")
            )
        return [number]


def leave_threads_to_the_pipeline() -> None:
    """Stops the library from starting threads of its own, in the whole process."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    if set_max_threads := getattr(_library(), "set_max_threads", None):
        set_max_threads(1)


def _ids_as_array(encoding: Any) -> NDArray[Any]:
    return np.from_dlpack(encoding.ids_dlpack)


def _texts(name: str, column: Any) -> list[str]:
    is_ragged = isinstance(column, Ragged)
    values = column.values if is_ragged else column
    if values.dtype != np.uint8 or values.ndim != (1 if is_ragged else 2):
        raise InvalidArgumentError(
            f'feature "{name}" holds {values.dtype} values, and not the bytes of one '
            "text; name a feature of text"
        )
    bounds = (
        column.offsets if is_ragged else np.arange(len(values) + 1) * values.shape[1]
    )
    data = values.reshape(-1).data
    try:
        return [str(data[a:b], "utf-8") for a, b in itertools.pairwise(bounds.tolist())]
    except UnicodeDecodeError as error:
        raise DataLossError(
            f'feature "{name}" is not UTF-8: it has {error.object[error.start]:#04x} '
            f"at byte {error.start}; convert the text to UTF-8"
        ) from None


def _dtype_for(highest_id: int, wanted: _schema.DType) -> str:
    narrowest = np.min_scalar_type(highest_id).name
    name = narrowest if wanted is None else _schema.dtype_name(wanted)
    if "int" not in name or np.iinfo(name).max < highest_id:
        raise InvalidArgumentError(
            f"{name} cannot hold ids up to {highest_id}; use {narrowest}, or a wider "
            "integer type"
        )
    return name


def _library() -> Any:
    try:
        return importlib.import_module("tokenizers")
    except ImportError:
        raise ImportError(
            "tokenize needs Hugging Face's tokenizers; run `pip install tokenizers`"
        ) from None


def _load(tokenizer: Any) -> Any:
    """Gives an object with to_str."""
    library = _library()
    tokenizer = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(tokenizer, "to_str"):
        return tokenizer
    if isinstance(tokenizer, getattr(library, "CompiledTokenizer", ())):
        pickled: Any = tokenizer.__reduce__()  # It has no to_str.
        return library.Tokenizer.from_str(pickled[1][0].decode())
    if not isinstance(tokenizer, str | os.PathLike):
        raise TypeError(
            f"the tokenizer is a {type(tokenizer).__name__}; give {_EXAMPLES}"
        )
    path = os.fsdecode(tokenizer)
    if os.path.isdir(path):
        path = os.path.join(path, "tokenizer.json")
    is_file = os.path.exists(path)
    if not is_file and (path != tokenizer or path.endswith(".json")):
        raise NotFoundError(f"{path}: there is no such file; give {_EXAMPLES}")
    try:
        if is_file:
            return library.Tokenizer.from_file(path)
        return library.Tokenizer.from_pretrained(path)
    except Exception as error:  # The library raises a plain Exception for most.
        cause = str(error).strip().partition("\n")[0]
        if is_file:
            raise InvalidArgumentError(
                f"{path}: is not a tokenizer.json ({cause}); give {_EXAMPLES}"
            ) from error
        raise NotFoundError(
            f"{path}: is not a file, and the Hugging Face Hub gave no tokenizer.json "
            f"of that name ({cause}); give {_EXAMPLES}"
        ) from error
