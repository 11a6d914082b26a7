"""What an iterator delivers."""

import base64
import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import FailedPreconditionError, InvalidArgumentError
from ._nesting import Nesting
from ._schema import Feature

_LEGACY_STREAM = 1
_NO_STREAM = -1
_HOST = (1, 0)


class SourceTally(NamedTuple):
    """What one source has given: its records, and their total length.

    A record that is cut into parts counts where it begins. `tokens` is 0 unless the
    pipeline packs, unbatches, pads or mixes by length, or reads token windows.
    """

    records: int = 0
    tokens: int = 0


def source_tallies(counts: Mapping[str, tuple[int, int]]) -> dict[str, SourceTally]:
    return {name: SourceTally(*given) for name, given in counts.items()}


def state_of(checkpoint: _core.Checkpoint) -> dict[str, Any]:
    return {"checkpoint": base64.b64encode(checkpoint.to_bytes()).decode()}


def tally_of(core: _core.Tally) -> "Tally":
    elements, masked, order, content, sources = core.fields()
    return Tally(elements, masked, order, content, source_tallies(sources))


@dataclass(frozen=True)
class Tally:
    """What was delivered. Tallies of replicas, or of steps, add up with +.

    `order` and `content` are checksums of 32 hex digits. `masked` elements count
    in the first only, and `content` is zero unless it was asked for. Only the tallies
    of whole iterators and jobs have `sources`, and == leaves those out.
    """

    elements: int = 0
    masked: int = 0
    order: str = "0" * 32
    content: str = "0" * 32
    sources: Mapping[str, SourceTally] = field(default_factory=dict, compare=False)

    def __add__(self, other: "Tally") -> "Tally":
        return tally_of(_core.Tally(*astuple(self)) + _core.Tally(*astuple(other)))


@dataclass(frozen=True, slots=True)
class RecordRef:
    """A record, or part of one, in a row of the global batch.

    `pass_` tells apart its uses in one epoch. A `length` of 0 means all of it.
    """

    row: int
    source: str
    record: int
    pass_: int
    offset: int
    length: int


@dataclass(frozen=True, eq=False)
class Ragged:
    """A feature whose length varies. Row i is values[offsets[i]:offsets[i + 1]]."""

    values: Any
    offsets: Any

    def __len__(self) -> int:
        return int(self.offsets.shape[0]) - 1

    def __getitem__(self, rows: int | slice) -> Any:
        """A row's values. Consecutive rows give a Ragged of the same `values`."""
        chosen = range(len(self))[rows]
        if isinstance(chosen, int):
            return self.values[self.offsets[chosen] : self.offsets[chosen + 1]]
        if chosen.step != 1:
            raise IndexError(f"the slice has the step {chosen.step}; use 1")
        return Ragged(self.values, self.offsets[chosen.start :][: len(chosen) + 1])

    def to(self, *args: Any, **kwargs: Any) -> "Ragged":
        """As torch.Tensor.to, by which frameworks move a batch to its device."""
        values = self.values.to(*args, **kwargs)
        return Ragged(values, self.offsets.to(values.device))


class Tensor:
    """Values that NumPy cannot show: on a GPU, or of bfloat16.

    Any library's from_dlpack takes them without a copy.
    """

    def __init__(self, batch: _core.Batch, feature: int, offsets: bool) -> None:
        self._batch = batch
        self._part = feature, offsets

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._batch.describe(*self._part)[1])

    @property
    def dtype(self) -> str:
        return self._batch.describe(*self._part)[0]

    def __repr__(self) -> str:
        return f"<isofeed.Tensor {self.dtype}{list(self.shape)}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        index = self._batch.cuda_index
        return _HOST if index < 0 else (2, index)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        copy: bool | None = None,
        dl_device: tuple[int, int] | None = None,
        **options: Any,
    ) -> Any:
        """Makes the consumer's `stream` wait for the data, and reuse wait for it."""
        # Some versions of nanobind ignore `copy` and `dl_device`, so it gets neither.
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(
                f"the tensor is on the device {self.__dlpack_device__()}, not "
                f"{tuple(dl_device)}; take it there, and then move it"
            )
        if self._batch.cuda_index < 0:
            if stream not in (None, _NO_STREAM):
                raise BufferError("a tensor on the host takes no stream")
            if copy:
                capsule = self._batch.copy_on_host(*self._part).__dlpack__(**options)
                _core.mark_as_copy(capsule)
                return capsule
        elif copy:
            raise BufferError(
                "a tensor on a GPU is only lent; take it without copy=True, and then "
                "clone it"
            )
        elif stream != _NO_STREAM:
            self._batch.use_on_stream(stream or _LEGACY_STREAM)
        return self._batch.dlpack(*self._part).__dlpack__(**options)


class Layout:
    """What the batches of one iterator have in common."""

    def __init__(
        self,
        features: dict[str, Feature],
        sources: list[str],
        replicas: int,
        nesting: Nesting | None,
    ) -> None:
        self.replicas = replicas
        self.features = features
        self.nesting = nesting
        self.sources = sources
        self.numbers = {name: number for number, name in enumerate(features)}
        self.fixed = {
            name: number
            for name, number in self.numbers.items()
            if None not in features[name].shape
        }


class Batch(Mapping[str, Any]):
    """One replica's slice of one global batch, by feature name.

    A value is a NumPy array, or else a Tensor, or a Ragged of those. None is a
    copy, and each stays valid and unchanged for as long as it is kept.
    """

    __slots__ = ("_core", "_layout")
    # The iterator sets both.
    _core: _core.Batch
    _layout: Layout

    def __getitem__(self, name: str) -> Any:
        # Most values are plain arrays, and a loop asks for them at every step.
        feature = self._layout.fixed.get(name)
        array = None if feature is None else self._core.numpy(feature, False)
        return self._value(name, self._view) if array is None else array

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.features)

    def __len__(self) -> int:
        return len(self._layout.features)

    def __repr__(self) -> str:
        place = f"epoch {self.epoch}, step {self.step}"
        return f"<isofeed.Batch at {place}: {self.rows} rows of {list(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Batch cannot be pickled or copied; use dict(batch)")

    def torch(self, *, mask: bool | str = False, nested: bool = False) -> Any:
        """A dict of the features as PyTorch tensors. Read them on the current stream.

        `mask=True` adds the batch's mask as "mask", and a string gives it that name.
        A batch that has "cu_seqlens" and "max_seqlen" gives them too.
        With `nested`, the items of from_torch keep their own form, such as a tuple, for
        as long as their features are all that there is to give.
        """
        from_dlpack = importlib.import_module("torch").from_dlpack
        values = self._export(lambda _, tensor: from_dlpack(tensor), mask)
        return self._nest(values) if nested else values

    def jax(self, *, mask: bool | str = False) -> dict[str, Any]:
        """The features as JAX arrays. `mask` is as for torch.

        Without jax_enable_x64, JAX narrows 64-bit types. A value that does not fit
        the narrower type is then an error.
        """
        return self._export(_to_jax, mask)

    @property
    def mask(self) -> Any:
        """bool[rows]: false for padding and masked rows."""
        return self._view(_core.MASK, False)

    @property
    def cu_seqlens(self) -> Any:
        """int32: where each segment of these rows, laid end to end, starts, and the
        last ends. It needs the option cu_seqlens of pack or from_tokens."""
        _ = self.max_seqlen
        return self._view(_core.CU_SEQLENS, False)

    @property
    def max_seqlen(self) -> int:
        """The length of the longest of those segments."""
        if (longest := self._core.max_seqlen) is None:
            raise FailedPreconditionError(
                "this batch has no cu_seqlens; give cu_seqlens=True to pack or "
                "from_tokens"
            )
        return longest

    @property
    def epoch(self) -> int:
        return self._core.epoch

    @property
    def step(self) -> int:
        """Counts from 0 in each epoch."""
        return self._core.step

    @property
    def replica(self) -> int:
        return self._core.replica

    @property
    def rows(self) -> int:
        """Rows in each feature, padding included. It may be 0."""
        return self._core.rows

    @property
    def first_row(self) -> int:
        """The row of the global batch that is row 0 here."""
        return self._core.first_row

    @property
    def global_rows(self) -> int:
        """Rows of the global batch, without padding: what to divide a loss by."""
        return self._core.global_rows

    @property
    def tally(self) -> Tally:
        """This batch's counts and checksums."""
        return tally_of(self._core.tally())

    def records(self) -> list[RecordRef]:
        """The records behind the rows, in order."""
        names = self._layout.sources
        return [RecordRef(at[0], names[at[1]], *at[2:]) for at in self._core.records()]

    def state_dict(self) -> dict[str, Any]:
        """The checkpoint from which a job goes on with the step after this one,
        however far the iterator has gone since. It carries no tally."""
        return state_of(self._core.save())

    def split(self, count: int) -> list[slice]:
        """The rows of `count` nearly equal parts, for gradient accumulation."""
        return [slice(begin, end) for begin, end in self._core.split(count)]

    def show(
        self,
        tokenizer: Any = None,
        *,
        features: Sequence[str] = (),
        rows: int | None = 8,
        values: int | None = 32,
    ) -> str:
        """Each row's records and values, as the text that `isofeed show` prints.

        Args:
            tokenizer: A function from a list of tokens to text, or an object whose
                `decode` is one. It decodes the first list of integers among the
                features, and "labels", one segment at a time.
            features: Those to show. The default is all.
            rows: The most rows to show, or None for all.
            values: The same for the values of a feature, or of a decoded segment.
        """
        decode = None if tokenizer is None else _decoder_of(tokenizer)
        limits = _most("rows", rows), _most("values", values)
        return self._core.show(_names(features), *limits, decode)

    def picture(self, feature: str | None = None, *, rows: int | None = 8) -> bytes:
        """The first rows' images side by side, as the bytes of a PNG file.

        The default feature is the first that is an image.
        """
        return self._core.picture(_names(feature or ()), _most("rows", rows))

    def _nest(self, values: dict[str, Any]) -> Any:
        nesting = self._layout.nesting
        fits = nesting is not None and values.keys() == self._layout.features.keys()
        return nesting.nest(values) if nesting and fits else values

    def _view(self, feature: int, offsets: bool) -> Any:
        array = self._core.numpy(feature, offsets)
        return Tensor(self._core, feature, offsets) if array is None else array

    def _value(self, name: str, view: Callable[[int, bool], Any]) -> Any:
        feature = self._layout.numbers.get(name)
        if feature is None:
            raise KeyError(f"there is no feature {name!r}, only {list(self)}")
        if self._core.is_ragged(feature):
            return Ragged(view(feature, False), view(feature, True))
        return view(feature, False)

    def _export(
        self, convert: Callable[[str, Tensor], Any], mask: bool | str
    ) -> dict[str, Any]:
        def view(name: str, feature: int, offsets: bool) -> Any:
            return convert(name, Tensor(self._core, feature, offsets))

        values = {key: self._value(key, functools.partial(view, key)) for key in self}
        if (longest := self._core.max_seqlen) is not None:
            values.setdefault("cu_seqlens", view("cu_seqlens", _core.CU_SEQLENS, False))
            values.setdefault("max_seqlen", longest)
        if mask:
            name = mask if isinstance(mask, str) else "mask"
            if name in values:
                raise InvalidArgumentError(
                    f'a feature is already named "{name}"; give the mask another '
                    'name, as in mask="row_mask"'
                )
            values[name] = view(name, _core.MASK, False)
        return values


def _names(features: Sequence[str]) -> list[str]:
    return [features] if isinstance(features, str) else list(features)


def _most(name: str, limit: int | None) -> int:
    if limit is not None and limit < 0:
        raise InvalidArgumentError(f"{name} is {limit}; use 0 or more, or None for all")
    return _core.ENDLESS if limit is None else min(limit, _core.ENDLESS)


def _decoder_of(tokenizer: Any) -> Callable[[list[int]], bytes]:
    if not hasattr(tokenizer, "decode") and hasattr(tokenizer, "decoder"):
        tokenizer = tokenizer.compile()  # From `tokenizers` 1.0, only that decodes.
    decode = getattr(tokenizer, "decode", tokenizer)
    if isinstance(tokenizer, str | bytes) or not callable(decode):
        raise TypeError(
            f"tokenizer is {tokenizer!r}; give a function, or an object with `decode`"
        )
    # The `tokenizers` library would hide the very tokens that end documents.
    with contextlib.suppress(TypeError, ValueError):
        if "skip_special_tokens" in inspect.signature(decode).parameters:
            decode = functools.partial(decode, skip_special_tokens=False)

    def to_bytes(tokens: list[int]) -> bytes:
        text = decode(tokens)
        if isinstance(text, bytes):
            return text
        return str(text).encode(errors="backslashreplace")

    return to_bytes


def _to_jax(name: str, tensor: Tensor, *, stay_in_numpy: bool = False) -> Any:
    jax = importlib.import_module("jax")
    if tensor.dtype.endswith("64") and not jax.config.jax_enable_x64:
        _check_fits_32_bits(name, _values_to_check(jax, tensor))
    if stay_in_numpy and (array := tensor._batch.numpy(*tensor._part)) is not None:
        return array
    return jax.numpy.from_dlpack(tensor)


def leaves_for_jax(batch: Batch, mask: bool | str = False) -> dict[str, Any]:
    """As Batch.jax, but values on the host stay in NumPy, so that JAX may place them
    on any device. A JAX array would hold the computation to the CPU."""
    return batch._export(functools.partial(_to_jax, stay_in_numpy=True), mask)


def _values_to_check(jax: Any, tensor: Any) -> NDArray[Any]:
    on_host = tensor.__dlpack_device__() == _HOST
    return np.from_dlpack(tensor) if on_host else _extremes_on_device(jax, tensor)


def _extremes_on_device(jax: Any, tensor: Tensor) -> NDArray[Any]:
    """The lowest and the highest of 0 and the finite values. It waits for the GPU."""
    if not hasattr(jax, "enable_x64"):  # Older versions have it only here.
        enable_x64 = importlib.import_module("jax.experimental").enable_x64
    else:
        enable_x64 = jax.enable_x64
    with enable_x64(True):
        values = jax.numpy.from_dlpack(tensor)
        among = {"initial": 0, "where": jax.numpy.isfinite(values)}
        return np.array([values.min(**among), values.max(**among)], tensor.dtype)


def _check_fits_32_bits(name: str, values: NDArray[Any]) -> None:
    """Floats may be rounded, but not to infinity."""
    with np.errstate(over="ignore"):
        narrow = values.astype(f"{values.dtype.kind}4")
    if values.dtype.kind == "f":
        changed = np.isinf(narrow) & np.isfinite(values)
    else:
        changed = narrow != values
    if changed.any():
        raise InvalidArgumentError(
            f'feature "{name}" holds {values[changed][0]}, which does not fit the '
            f"{narrow.dtype} that JAX would make of it; set jax_enable_x64, or leave "
            "the feature out with select"
        )
