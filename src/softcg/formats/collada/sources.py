"""Tables of positions, normals, texture coordinates and colours."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.collada.document import Document


class Sources:
    """Each is parsed once, however many primitives use it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._tables: dict[Element, NDArray[np.float64]] = {}

    def table(self, link: Element, width: int) -> NDArray[np.float64]:
        """The rows that an <input> refers to, which have at least `width` columns."""
        source = self._document.follow(link, "source", "source")
        if source not in self._tables:
            self._tables[source] = self._read(source)
        table = self._tables[source]
        if table.shape[1] < width:
            raise self._document.error(link, f"needs {width} numbers a row, but its source has {table.shape[1]}")
        return table

    def _read(self, source: Element) -> NDArray[np.float64]:
        document = self._document
        accessor = document.child(source, "technique_common/accessor")
        array = source.find("float_array")
        if array is None:
            array = document.follow(accessor, "source", "float_array", "int_array")
        values = document.floats(array)[document.count(accessor, "offset", 0) :]
        stride = max(document.count(accessor, "stride", 1), 1)
        count = document.count(accessor, "count", len(values) // stride)
        # A parameter without a name is a column to skip.
        columns = [column for column, parameter in enumerate(accessor.findall("param")) if parameter.get("name")]
        width = columns[-1] + 1 if columns else stride
        if width > stride:
            raise document.error(accessor, f"has {width} parameters, but a stride of {stride}")
        if not count:
            return np.zeros((0, 4))
        if (count - 1) * stride + width > len(values):
            raise document.error(accessor, f"declares {count} rows of {stride}, but there are {len(values)} numbers")
        rows = np.lib.stride_tricks.sliding_window_view(values, width)[::stride][:count]
        return rows[:, columns] if columns else rows
