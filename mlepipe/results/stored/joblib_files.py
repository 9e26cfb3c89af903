"""Reads what `joblib.dump` writes: a pickle in which each array's bytes follow a description."""

import io
import math
import pickle
from typing import Any

import numpy as np

MODULE = "joblib.numpy_pickle"


class _ArrayDescription:
    shape: tuple[int, ...]
    order: Any
    dtype: np.dtype
    numpy_array_alignment_bytes: int | None = None  # since joblib 1.2


class JoblibUnpickler(pickle._Unpickler):
    """Only the unpickler that is written in Python lets an array take its description's place."""

    dispatch = pickle._Unpickler.dispatch.copy()
    stack: list[Any]

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._file = file

    def find_class(self, module: str, name: str) -> Any:
        is_array = (module, name) == (MODULE, "NumpyArrayWrapper")
        return _ArrayDescription if is_array else super().find_class(module, name)

    def _build(self) -> None:
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]
        if isinstance(self.stack[-1], _ArrayDescription):
            self.stack[-1] = self._array(self.stack[-1])

    dispatch[pickle.BUILD[0]] = _build  # type: ignore[assignment]

    def _array(self, described: _ArrayDescription) -> np.ndarray:
        if described.dtype.hasobject:  # a pickle of its own
            inner = pickle._Unpickler(self._file)
            inner.find_class = self.find_class  # type: ignore[method-assign]
            return inner.load()
        if described.numpy_array_alignment_bytes is not None:
            self._file.read(self._file.read(1)[0])
        content = self._file.read(math.prod(described.shape) * described.dtype.itemsize)
        values = np.frombuffer(bytearray(content), described.dtype)
        return values.reshape(described.shape, order=described.order)
