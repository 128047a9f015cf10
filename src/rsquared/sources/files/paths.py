"""From what a user typed to the files that it means, each of which must stay as it was when first seen."""

import os
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from rsquared.core.names import find_name
from rsquared.errors import DataError, ReadError, RSquaredError
from rsquared.saving import record_file, record_stream
from rsquared.wording import quoted

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY", "lzma": rb"\xfd7zXZ", "zipfile": rb"PK\x03\x04"}
_EXAMPLES = Path(__file__).parents[2] / "examples"
_DATA_ENDING = re.compile(
    r"\.(csv|tsv|tab|psv|dat|parquet|pq|arrow|feather|ipc|jsonl|ndjson|xls[xmb]?|ods|z?sav|dta|sas7bdat|xpt)(\.(gz|bz2|xz|zip))?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    path: str
    label: str  # as the user wrote it
    size: int
    modified: int
    start: bytes  # enough to tell the format

    @classmethod
    def at(cls, path: str, label: str) -> "File":
        record_file(path)
        try:
            with open(path, "rb") as stream:
                status = os.fstat(stream.fileno())
                return cls(os.path.abspath(path), label, status.st_size, status.st_mtime_ns, stream.read(16))
        except OSError as error:
            raise ReadError(f"Cannot read {quoted(label, 200)}: {error.strerror}.") from None

    @property
    def name(self) -> str:
        """The label in quotes, for a message."""
        return quoted(self.label, 200)

    @property
    def compression(self) -> str:
        return next((module for module, magic in _COMPRESSIONS.items() if re.match(magic, self.start)), "")

    @contextmanager
    def guarded(self, hint: str = "") -> Iterator[None]:
        """Within this block, turn a library's failure, or a change to the file, into an error that names it."""
        self._check()
        try:
            with failing_as(
                lambda why: ReadError(f"The file {self.name} is damaged or cut short: {why} {hint}".strip())
            ):
                yield
        finally:
            self._check()

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed."""
        with self.guarded(), self._open() as stream:
            yield stream

    def _open(self) -> IO[bytes]:
        if not self.compression:
            return open(self.path, "rb")
        module = import_module(self.compression)
        if self.compression != "zipfile":
            return module.open(self.path)
        with module.ZipFile(self.path) as archive:
            members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
            if len(members) != 1:
                raise ReadError(f"The archive {self.name} holds {len(members)} files. Unpack it first.")
            return archive.open(members[0])

    def _check(self) -> None:
        try:
            status = os.stat(self.path)
        except OSError as error:
            raise ReadError(
                f"Cannot read {self.name} any more: {error.strerror}. "
                "On a cluster, every worker needs it at the same path."
            ) from None
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise ReadError(f"The file {self.name} changed while it was being read. Run this again.")


@contextmanager
def failing_as(error_for: Callable[[str], RSquaredError]) -> Iterator[None]:
    """Within this block, turn whatever a parser raises over damaged input, a Rust panic included, into one error."""
    try:
        yield
    except (RSquaredError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise error_for(reason.rstrip(".") + ".") from error


def files_of(data: Any) -> list[File]:
    if isinstance(data, list | tuple):
        return [file for item in data for file in files_of(item)]
    if hasattr(data, "read"):
        return [_spooled(data, "the open file")]
    typed = os.fsdecode(data)
    if typed == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ReadError('"-" stands for standard input, but nothing is piped in.')
        return [_spooled(getattr(sys.stdin, "buffer", sys.stdin), "standard input")]
    if typed.startswith("example:"):
        return [_example(typed.removeprefix("example:"))]
    path = os.path.expanduser(typed) if "\0" not in typed else ""
    if os.path.isfile(path):
        return [File.at(path, typed)]
    if os.path.exists(path) and not os.path.isdir(path):  # a pipe, as from <(command)
        with open(path, "rb") as stream:
            return [_spooled(stream, typed)]
    found = _in_folder(path) if os.path.isdir(path) else _matching(path)
    if not found:
        raise ReadError(_not_found(typed, path))
    _check_not_versioned([path for path in found if path.endswith(".parquet")])
    return [File.at(name, name) for name in sorted(found, key=_as_people_count)]


def _example(name: str) -> File:
    try:
        name = find_name(name, sorted(path.stem for path in _EXAMPLES.glob("*.csv")), "example")
    except DataError as error:
        raise ReadError(str(error)) from None
    return File.at(str(_EXAMPLES / f"{name}.csv"), f"example:{name}")


def _spooled(stream: IO[Any], label: str) -> File:
    """Copy a stream, which can be read once only, to a file that lasts as long as something refers to it."""
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="rsquared-", delete=False) as copy:
        try:
            while chunk := stream.read(1 << 20):
                copy.write(chunk.encode() if isinstance(chunk, str) else chunk)
            copy.flush()
        except (OSError, ValueError) as error:
            raise ReadError(f"Cannot read {label}: {error}.") from None
        finally:
            file = File.at(copy.name, label)
            weakref.finalize(file, Path(copy.name).unlink, missing_ok=True)
    record_stream(stream, copy.name)
    return file


def _check_not_versioned(paths: list[str]) -> None:
    """Refuse the parts of a table that keeps its removed rows on disk, and says in a log which those are."""
    for folder in {
        parent for path in {os.path.dirname(path) for path in paths} for parent in Path(path, "x").absolute().parents
    }:
        for log, kind in (("_delta_log", "Delta"), (".hoodie", "Hudi"), ("metadata/version-hint.text", "Iceberg")):
            if os.path.exists(folder / log):
                raise ReadError(
                    f"{quoted(folder, 200)} is a {kind} table, whose files include rows that were removed. Read it "
                    "through its log, as with polars' scan_delta() for Delta, and pass or save that frame."
                )


def _in_folder(folder: str) -> list[str]:
    """List a folder's data files at any depth, without what Spark, Excel and people leave beside them."""
    paths = [
        str(path)
        for path in Path(folder).rglob("*")
        if path.is_file() and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]
    return [path for path in paths if _DATA_ENDING.search(path)] or [
        path for path in paths if not os.path.basename(path).lower().startswith(("readme", "license"))
    ]


def _matching(pattern: str) -> list[str]:
    import glob

    matches = glob.glob(pattern, recursive=True)
    return [path for path in matches if os.path.isfile(path)] or [
        path for folder in matches for path in _in_folder(folder)
    ]


def _as_people_count(path: str) -> list[str]:
    """Give a key by which part-2 sorts before part-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]


def _not_found(typed: str, path: str) -> str:
    from difflib import get_close_matches

    name = quoted(typed, 200)
    if os.path.isdir(path):
        return f"The folder {name} holds no data files."
    if re.match(r"\w+://", typed):
        return f"{name} is an address, not a file. Download it, or pipe it in and give - as the data."
    if re.search(r"[*?]", typed) and "~" not in typed[1:]:
        return f"No file matches {name}."
    if " ~ " in typed:
        return f"There is no file {name}. That looks like a formula: check the order of the data and the formula."
    folder, base = os.path.split(path)
    beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK) else []
    near = get_close_matches(base[:200], beside[:2000], n=1, cutoff=0.75)
    near = [os.path.join(folder, match) for match in near]
    near += [f"example:{typed}"] * any(path.stem == typed for path in _EXAMPLES.glob("*.csv"))
    return f"There is no file {name}." + (f" Did you mean {quoted(near[0], 200)}?" if near else "")
