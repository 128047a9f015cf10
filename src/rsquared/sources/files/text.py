"""A text file as ranges of whole records, which can be read in any order."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, filterfalse, islice, pairwise
from typing import IO, Any

import numpy as np

from rsquared.errors import LimitError, ReadError
from rsquared.sources.files.paths import File
from rsquared.sources.segments import RowNote

SMALL = 1 << 19  # bytes; less than this is parsed sooner than polars is imported
CHUNK = 1 << 23
LONGEST_LINE = 1 << 24

_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 koi8-r"
_ENCODINGS += " cp932 euc_jis_2004 gb18030 big5hkscs cp949"
_SAMPLE = 1 << 17
_WINDOW = 1 << 16
# Text that starts outside quotes: each quote opens a cell after a separator, or closes one before the next.
_WELL_QUOTED = re.compile(rb'(?:[^"]*+(?<![^,;|\t \n])"(?:[^"]++|"")*+(?:"(?![^,;|\t \r\n])|\Z))*+[^"]*+')


@dataclass(frozen=True)
class Chunk:
    """A run of whole records."""

    offset: int
    data: bytes
    is_last: bool  # of its file

    @cached_property
    def highest(self) -> int:
        """The largest byte, which tells at once whether there is any letter, or any text that is not ASCII."""
        return int(np.frombuffer(self.data, np.uint8).max(initial=0))


@dataclass(frozen=True)
class TextFile:
    """A file of text, and the one encoding of all of it."""

    file: File
    named_encoding: str | None

    @cached_property
    def encoding(self) -> str:
        """The library's choice, from the first bytes that are not ASCII. Until there are some, none is needed."""
        if self.named_encoding:
            return self.named_encoding
        from chardet import detect_all

        with self.file.opened() as stream:
            parts = iter(lambda: stream.read(_SAMPLE) + stream.readline(_WINDOW), b"")
            sample = next(filterfalse(bytes.isascii, parts), b"")
        # The library judges language, so it gets each word that is not ASCII once, without the figures around it.
        words = b" ".join(dict.fromkeys(re.findall(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][@-~\x80-\xff]*+", sample)))
        sample = sample if b"\0" in sample else words  # UTF-16 has a zero in each separator, and must stay whole
        found = detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS.split(), compat_names=False)
        # Signs such as £ and µ belong to no language, so a near tie goes to the commonest encoding.
        best = max(found, key=lambda match: match["confidence"] + (0.02 if match["encoding"] == "cp1252" else 0))
        return best["encoding"] or "utf-8"

    @cached_property
    def is_wide(self) -> bool:
        """Whether it is in an encoding such as UTF-16, in which a byte 10 need not end a line."""
        with self.file.opened() as stream:
            plain = stream.read(2).isascii() and not self.named_encoding
        return not plain and not "\n,a".encode(self.encoding).endswith(b"\n,a")

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The bytes, decompressed, and in UTF-8 if they were wide."""
        with self.file.opened() as stream:
            yield codecs.EncodedFile(stream, "utf-8", self.encoding) if self.is_wide else stream

    def decoded(self, data: bytes) -> str:
        try:
            return data.decode("utf-8" if self.is_wide or data.isascii() else self.encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise ReadError(
                f"The file {self.file.name} is not all in {self.encoding}. Name its `--encoding`."
            ) from None

    def notes_on(self, chunk: Chunk) -> list[RowNote]:
        """State an encoding that was chosen, if it bears on these bytes."""
        if self.named_encoding or (chunk.highest < 128 and not self.is_wide) or self.encoding.startswith("utf-8"):
            return []
        return [RowNote("encoding", f"Read {self.file.label} as {self.encoding}. If not, name its `--encoding`.")]

    def line_at(self, offset: int) -> int:
        """The number of the line that starts there."""
        line = 1
        with self.opened() as stream:
            while offset > 0 and (data := _read(stream, CHUNK)[:offset]):
                line, offset = line + data.count(b"\n"), offset - len(data)
        return line

    def error_at(self, offset: int, line: int, problem: str) -> ReadError:
        """An error about a line, counted from 0 at `offset`."""
        return ReadError(f"Line {self.line_at(offset) + line} of {self.file.name} {problem}.")

    def start(self) -> tuple[bytes, bool]:
        """The first records, and whether they are the whole file."""
        with self.opened() as stream:
            data = _read(stream, _SAMPLE)
            _check_is_text(data, self.file)
            while (more := _read(stream, _WINDOW)) and data.count(b"\n") < 12 and len(data) < LONGEST_LINE:
                data += more + _read(stream, len(data))
            more += _rest_of_line(stream, more, self.file)
        data += more[: ByteRange(self).next_record(more)]
        _check_length(max(data.split(b"\n"), key=len), self.file)
        return data, not more


@dataclass(frozen=True)
class ByteRange:
    """The bytes from `start` to `stop` of a text file, as `TextFile.opened` gives them."""

    text: TextFile
    start: int = 0
    stop: int | None = None
    quoting: bool = True
    # Where it can be, the file is cut after such a line, so that no footer or second table is parted from its context.
    is_row: Callable[[bytes], bool] | None = None

    def chunks(self) -> Iterator[Chunk]:
        with self.text.opened() as stream:
            if self.stop is not None:
                stream.seek(self.start)
                size = self.stop - self.start
                yield Chunk(self.start, _read(stream, size)[:size], self.stop == self.text.file.size)
                return
            offset, pending = self.start, _read(stream, self.start + CHUNK)[self.start :]
            while following := _read(stream, _WINDOW):
                following += _rest_of_line(stream, following, self.text.file)
                cut = self.next_record(following)
                beyond = following[cut:] + _read(stream, CHUNK)
                if len(beyond) < min(_WINDOW, CHUNK):  # the last rows are judged together
                    pending += following[:cut] + beyond
                    continue
                yield Chunk(offset, pending + following[:cut], False)
                offset, pending = offset + len(pending) + cut, beyond
            yield Chunk(offset, pending, True)

    def locate(self, row: int, rows_in: Callable[[Chunk], Iterable[int]]) -> str:
        """Name the line of a row of data. `rows_in` gives the line of each such row of a chunk, from 0."""
        lines = ((chunk.offset, line) for chunk in self.chunks() for line in rows_in(chunk))
        for offset, line in islice(lines, row, row + 1):
            return f"line {self.text.line_at(offset) + line} of {self.text.file.label}"
        return self.text.file.label

    def split(self, size: int) -> list["ByteRange"]:
        """Ranges of about `size` bytes, if the file can be entered in the middle."""
        file, cuts = self.text.file, [self.start]
        if file.compression or self.text.is_wide:
            return [self]
        with self.text.opened() as stream:
            while cuts[-1] + size + size // 4 < file.size:
                stream.seek(cuts[-1] + size)
                window = _read(stream, _WINDOW)
                cuts.append(cuts[-1] + size + self.next_record(window + _rest_of_line(stream, window, file)))
        stops = [*(cut for cut in cuts[1:] if cut < file.size), file.size]
        return [replace(self, start=start, stop=stop) for start, stop in zip(cuts, stops, strict=False)]

    def next_record(self, window: bytes) -> int:
        """Where a whole record starts, soon after the start of text that may begin anywhere, even within quotes."""
        starts = [found.end() for found in islice(re.finditer(b"\n", window), 200)]
        after_rows = (stop for start, stop in pairwise(starts) if self.is_row and self.is_row(window[start:stop]))
        quoted = self.quoting and b'"' in window
        fitting = (start for start in chain(after_rows, starts) if not quoted or _WELL_QUOTED.fullmatch(window, start))
        return next(chain(fitting, starts), len(window))


def _read(stream: IO[bytes], size: int) -> bytes:
    """Read `size` bytes or a few more, with each carriage return that ends a line by itself made a line feed."""
    data = stream.read(size)
    while data.endswith(b"\r") and (more := stream.read(1)):
        data += more
    if b"\r" not in data:
        return data
    text = np.frombuffer(data, np.uint8)
    is_lone = (text.take(np.flatnonzero(text == ord("\r")) + 1, mode="clip") != ord("\n")).any()
    return re.sub(rb"\r(?!\n)", b"\n", data) if is_lone else data


def _rest_of_line(stream: IO[bytes], begun: bytes, file: File) -> bytes:
    """More bytes, if there is no line end among those `begun`."""
    more = b""
    while b"\n" not in begun and (begun := _read(stream, 1 << 20)):
        more += begun
        _check_length(more, file)
    return more


def _check_length(line: bytes, file: File) -> None:
    if len(line) > LONGEST_LINE:
        raise LimitError(f"A line of {file.name} is over the limit of {LONGEST_LINE >> 20} MB.")


def _check_is_text(data: bytes, file: File) -> None:
    if not data.removeprefix(codecs.BOM_UTF8).strip():
        raise ReadError(f"The file {file.name} is empty.")
    controls = len(data) - len(data.translate(None, bytes([*range(9), *range(14, 26), *range(28, 31)])))
    if controls > 1 + len(data) / 100 or data.startswith((b"%PDF", b"\x89PNG")):
        raise ReadError(
            f"The file {file.name} is not a table in any format that rsquared reads: delimited text, JSON Lines, "
            "Parquet, Arrow, Excel, SPSS, Stata or SAS. If it is text, name its `--encoding`."
        )
    if re.match(rb"\s*<(!doctype|html|\?xml)", data, re.IGNORECASE):
        raise ReadError(f"The file {file.name} is a web page or XML, not a table. Save the data as CSV.")
