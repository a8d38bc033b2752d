"""Keeping the bulk of an XML document out of memory, where it takes eight times its file's size."""

import os
import secrets
import tempfile
import threading
import weakref
import zlib
from pathlib import Path

from lxml import etree

from gatewright.formats.atomic import atomic_path, explaining_write_errors
from gatewright.formats.xml import PARSER_SETTINGS, Element

# Compressed bytes that stay in memory, so that a usual workspace needs no temporary file.
_MAX_BYTES_IN_MEMORY = 4 << 20


class Shelf:
    """Holds the children of some elements, compressed, in a temporary file.

    The elements themselves stay in their document, empty. They must be grandchildren of its root.
    A shelf that is `to_write` indents them, for the file that it will write.
    """

    def __init__(self, *, to_write: bool = True) -> None:
        self.to_write = to_write
        self._file = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        self._places: dict[Element, tuple[int, int]] = {}
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, element: Element) -> None:
        """Move the element's children here."""
        if self.to_write:
            etree.indent(element, level=2)
        packed = zlib.compress(etree.tostring(element, encoding="UTF-8", with_tail=False), 1)
        element.text = None
        del element[:]
        with self._lock, explaining_write_errors(Path(tempfile.gettempdir())):
            self._places[element] = self._file.seek(0, os.SEEK_END), len(packed)
            self._file.write(packed)

    def copy_of(self, element: Element) -> Element:
        """A new element with the children that this one had. Any thread may ask."""
        return etree.fromstring(self._text(element), etree.XMLParser(**PARSER_SETTINGS))

    def take(self, element: Element) -> None:
        """Give the element its children back, if they are here."""
        if element in self._places:
            element.extend(list(self.copy_of(element)))
            del self._places[element]

    def write(self, root: Element, path: Path) -> None:
        """Write the whole document, an element at a time. The document is of no use afterwards."""
        mark = secrets.token_hex(16)
        shelved = [each for each in root.iterfind("*/*") if each in self._places]
        for element in shelved:
            element.append(etree.Comment(mark))
        outline = etree.tostring(
            root.getroottree(), encoding="UTF-8", xml_declaration=True, pretty_print=True
        )
        first, *others = outline.split(f"<!--{mark}-->".encode())
        with atomic_path(path) as draft, draft.open("wb") as file:
            file.write(first)
            for element, following in zip(shelved, others, strict=True):
                inner = self._text(element).partition(b">")[2].rpartition(b"</")[0]
                file.write(inner.strip() + following)

    def _text(self, element: Element) -> bytes:
        with self._lock:
            start, length = self._places[element]
            self._file.seek(start)
            packed = self._file.read(length)
        return zlib.decompress(packed)
