"""How to run a dataset."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, TypedDict, TypeVar

from . import _core, _launch
from ._checkpoint import checkpoint_of
from ._errors import InvalidArgumentError
from ._recording import Path, Recording

_Choice = TypeVar("_Choice", bound=Enum)
_ALL_REPLICAS = -1
_MOST_WORKERS = 1024
MAX_INT = 2**31 - 1
_LIMITS = {
    **dict.fromkeys(["threads", "prefetch"], MAX_INT),
    **dict.fromkeys(["seed", "resident_bytes", "first_epoch"], _core.ENDLESS),
    **dict.fromkeys(["epochs", "start_step", "steps"], _core.ENDLESS),
    "pinned_source_bytes": _core.ENDLESS,
}


class Options(TypedDict, total=False):
    """The arguments of Dataset.iterate, which describes them."""

    seed: int | None
    replica: int | None
    replicas: int
    peer: int
    peers: int
    device: object
    stream: int
    threads: int
    prefetch: int | None
    resident_bytes: int
    pinned_source_bytes: int
    first_epoch: int
    epochs: int | None
    start_step: int
    steps: int | None
    checksums: Literal["none", "order", "order_and_content"]
    resume: Mapping[str, Any] | Path | None
    replay: Recording | Path | None
    record_to: Path | None
    skipped_steps: Iterable[tuple[int, int, int]]
    masked_records: Iterable[tuple[str, int]]
    decode_on: Literal["auto", "cpu", "gpu"]
    time_stages: bool


def count(name: str, value: object, limit: int = _core.ENDLESS) -> int:
    try:
        number = operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{name} is {value!r}; give an integer") from None
    if not 0 <= number <= limit:
        raise InvalidArgumentError(f"{name} is {number}; use 0 to {limit}")
    return number


def workers(value: object) -> int:
    return count("workers", value, _MOST_WORKERS)


def _cuda_index(device: object, replica: int | None) -> int:
    """-1 for the host. PyTorch's and JAX's devices print as these names do."""
    name = str(device)
    if device is None or re.fullmatch(r"cpu(:\d+)?", name):
        return -1
    if name == "cuda":
        return _launch.default_gpu(replica)
    if not re.fullmatch(r"cuda:\d{1,9}", name):
        raise InvalidArgumentError(f'device is {device!r}; use "cpu" or "cuda:N"')
    local_id = getattr(device, "local_hardware_id", None)  # JAX counts across hosts.
    return int(name.removeprefix("cuda:") if local_id is None else local_id)


def _set_place(core: _core.IterateOptions, options: Options) -> None:
    replicas = count("replicas", options.get("replicas", 1), MAX_INT)
    replica = given = options.get("replica")
    if replica is None:
        replica = 0 if replicas == 1 else _ALL_REPLICAS
    else:
        replica = given = count("replica", replica, MAX_INT)
    core.set_replica(replica, replicas)
    peers = count("peers", options.get("peers", 1), MAX_INT)
    if peers > 1 and "peer" not in options:
        raise InvalidArgumentError(
            f"peers is {peers}, but nothing says which of them this is; give peer"
        )
    peer = count("peer", options.get("peer", 0), MAX_INT)
    core.set_peer(peer, peers)
    rank = None if given is None else given * peers + peer

    device = options.get("device")
    devices: Sequence[object] = device if isinstance(device, list | tuple) else [device]
    if len(devices) != 1 and (replica != _ALL_REPLICAS or "stream" in options):
        raise InvalidArgumentError(
            f"there are {len(devices)} devices; give one, or else give replicas, "
            "and neither replica nor stream"
        )
    for device in devices:
        stream = count("stream", options.get("stream", 0))
        core.add_device(_cuda_index(device, rank), stream)


def _set_history(core: _core.IterateOptions, options: Options) -> None:
    if (resume := options.get("resume")) is not None:
        core.resume = checkpoint_of(resume)
    if (replay := options.get("replay")) is not None:
        recording = replay if isinstance(replay, Recording) else Recording(replay)
        core.replay = recording._core
    for steps in options.get("skipped_steps", ()):
        core.skip_steps(*(count("a skipped step", number) for number in steps))
    for source, record in options.get("masked_records", ()):
        core.mask_record(source, count("a masked record", record))


def to_core(options: Options) -> _core.IterateOptions:
    known = list(Options.__annotations__)
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"there is no option {unknown[0]}; use one of {known}")
    core = _core.IterateOptions()
    core.grow_ring = True  # Python code may keep any number of batches.
    _set_place(core, options)

    for name, value in options.items():
        if name in ("epochs", "steps") and value == -1:
            value = _core.ENDLESS
        if value is not None and name in _LIMITS:
            setattr(core, name, count(name, value, _LIMITS[name]))
    _set_history(core, options)

    core.checksums = _choice("checksums", options, _core.Checksums.ORDER)
    core.decode_on = _choice("decode_on", options, _core.DecodeOn.AUTO)
    core.time_stages = bool(options.get("time_stages"))
    return core


def _choice(name: str, options: Mapping[str, object], default: _Choice) -> _Choice:
    choices = {choice.name.lower(): choice for choice in type(default)}
    given = options.get(name, default.name.lower())
    if not isinstance(given, str) or given not in choices:
        raise InvalidArgumentError(f"{name} is {given!r}; use one of {list(choices)}")
    return choices[given]
