"""The counts that a file's header claims."""

from dataclasses import dataclass
from pathlib import Path

from grape.errors import GrapeError
from grape.reading import files
from grape.reading.source import check_size
from grape.transport.communicator import Communicator


@dataclass
class Claim:
    """Checked against the limits and the file's size when made, before anything is allocated."""

    path: Path
    offset: int
    vertices: int
    edges: int
    exact: bool = True

    def __post_init__(self) -> None:
        try:
            check_size(self.vertices, "the header")
        except GrapeError as error:
            raise self.fault(str(error)) from None
        self.fits(self.edges, "edges", 4)

    def fault(self, cause: str) -> GrapeError:
        return files.fault(self.path, self.offset, cause)

    def fits(self, count: int, things: str, bytes_each: int) -> None:
        size = self.path.stat().st_size
        if self.exact and not files.is_compressed(self.path) and count * bytes_each > size:
            raise self.fault(
                f"the header claims {count:,} {things}, more than a file of {size:,} bytes can hold. "
                "The file is cut short, or the header is wrong"
            )

    def verify(self, found_here: int, comm: Communicator) -> None:
        self.compare(self.edges, comm.sum(found_here), "edges")

    def compare(self, claimed: int, found: int, things: str) -> None:
        if found < claimed or (found > claimed and self.exact):
            likely = "The file is cut short, or the header is wrong" if found < claimed else "Correct the header"
            raise self.fault(f"the header claims {claimed:,} {things}, and the file has {found:,}. {likely}")


def header_line(path: Path, comments: tuple[str, ...]) -> tuple[int, int, list[str]]:
    """The first line that is no comment, as (its offset, the next line's, its words)."""
    for begin, end, line in files.lines_of(*files.head(path)):
        if line.strip() and not line.lstrip().startswith(comments):
            return begin, end, line.split()
    raise GrapeError(f"{path}: the file is empty, or has nothing but comments")


def counts(path: Path, offset: int, words: list[str], number: int, form: str) -> list[int]:
    if len(words) != number or not all(word.isdecimal() and len(word) < 100 for word in words):
        raise files.fault(path, offset, f"expected the header {form!r}. If the format is another, pass --format")
    return [int(word) for word in words]
