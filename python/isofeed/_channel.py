"""The shared memory through which one request goes to a worker, and its results come
back. Channels are made before the workers are forked, so every worker has them all."""

import mmap
import os
import pickle
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The memory starts with the place and the size of the pickled request or reply, and
# the number of results that the worker has written so far.
_MESSAGE = struct.Struct("qq")
_COUNT = struct.Struct("q")
_ALIGNMENT = 64
_FIRST_SIZE = 1 << 16

# A result's pickle, and the place and size of each buffer that is outside it.
Stored = tuple[bytes, list[tuple[int, int]]]


class Descriptor:
    """A file descriptor that is closed when nothing refers to it."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __del__(self, close: Any = os.close) -> None:
        close(self.number)


def pipe() -> tuple[Descriptor, Descriptor]:
    read_end, write_end = os.pipe()
    return Descriptor(read_end), Descriptor(write_end)


class Channel:
    """One process at a time uses it: the pool until it sends the request's ticket, and
    then a worker until it answers."""

    def __init__(self, number: int) -> None:
        self.number = number
        # Counts the requests, so that the answer to an earlier one can be told.
        self.ticket = 0
        self.awaits_answer = False
        self.answers, self.answers_write_end = pipe()
        # Unlike /dev/shm, this memory has no small limit in a container.
        self._file = Descriptor(os.memfd_create("isofeed"))
        self._mapped: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._end = _ALIGNMENT

    def put_request(self, request: object) -> None:
        self._end = _ALIGNMENT
        self.put_message(request)
        self.set_results_written(0)

    def take_request(self) -> Any:
        request = self.get_message()
        self._end = _ALIGNMENT
        return request

    def put_message(self, message: object) -> None:
        place = self._append(memoryview(pickle.dumps(message, 5)))
        _MESSAGE.pack_into(self._mapped.data, 0, *place)

    def get_message(self) -> Any:
        place = _MESSAGE.unpack_from(self._view(0, _ALIGNMENT).data)
        return pickle.loads(self._view(*place).data)

    def store(self, result: object) -> Stored:
        """Copies the result's arrays now, as its maker may use them again."""
        places: list[tuple[int, int]] = []

        def keep(buffer: pickle.PickleBuffer) -> None:
            places.append(self._append(buffer.raw()))

        return pickle.dumps(result, 5, buffer_callback=keep), places

    def load(self, stored: Stored) -> Any:
        """Its arrays are views, which are valid until the next request."""
        pickled, places = stored
        return pickle.loads(pickled, buffers=[self._view(*at) for at in places])

    def results_written(self) -> int:
        return int(_COUNT.unpack_from(self._mapped.data, _MESSAGE.size)[0])

    def set_results_written(self, count: int) -> None:
        _COUNT.pack_into(self._mapped.data, _MESSAGE.size, count)

    def _append(self, data: memoryview) -> tuple[int, int]:
        place = self._end, data.nbytes
        self._view(*place).data[:] = data
        self._end += -(-data.nbytes // _ALIGNMENT) * _ALIGNMENT
        return place

    def _view(self, offset: int, size: int) -> NDArray[np.uint8]:
        end = offset + size
        if end > len(self._mapped):
            # Another process may have grown the memory already.
            file_size = os.fstat(self._file.number).st_size
            if file_size < end:
                file_size = max(2 * end, _FIRST_SIZE)
                os.ftruncate(self._file.number, file_size)
            memory = mmap.mmap(self._file.number, file_size)
            self._mapped = np.frombuffer(memory, np.uint8)
        return self._mapped[offset:end]
