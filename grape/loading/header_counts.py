"""The numbers of vertices and edges that a file's header states."""

from dataclasses import dataclass

from grape.errors import GrapeError
from grape.limits import check_share
from grape.loading.text import files
from grape.places import Location

_BYTES_OF_SHORTEST_EDGE = len("1 2\n")


@dataclass
class HeaderCounts:
    path: Location
    offset: int  # of the header's line
    vertices: int
    edges: int
    exact: bool = True  # if not, the file may have more edges
    bytes_per_vertex: int = 0  # the least that a vertex takes, in a format that has a line for each

    def fault(self, cause: str) -> GrapeError:
        return files.fault(self.path, self.offset, cause)

    def check_room(self, ranks: int) -> None:
        """Refuse, before anything is allocated, counts that the ranks or the file itself cannot hold."""
        try:
            check_share("the header", self.vertices, ranks=ranks)
        except GrapeError as error:
            raise self.fault(str(error)) from None
        if not self.exact or files.is_compressed(self.path):
            return
        size = self.path.stat().st_size
        stated = ((self.edges, "edges", _BYTES_OF_SHORTEST_EDGE), (self.vertices, "vertices", self.bytes_per_vertex))
        for count, things, bytes_each in stated:
            if count * bytes_each > size:
                raise self.fault(
                    f"the header claims {count:,} {things}, more than a file of {size:,} bytes can hold. "
                    "The file is cut short, or the header is wrong"
                )

    def check_edges(self, found: int) -> None:
        self._compare(self.edges, found, "edges")

    def check_vertices(self, found: int) -> None:
        self._compare(self.vertices, found, "vertices")

    def _compare(self, claimed: int, found: int, things: str) -> None:
        if found < claimed or (found > claimed and self.exact):
            likely = "The file is cut short, or the header is wrong" if found < claimed else "Correct the header"
            raise self.fault(f"the header claims {claimed:,} {things}, and the file has {found:,}. {likely}")


@dataclass
class HeaderLine:
    """The first line of a file that is no comment."""

    path: Location
    offset: int
    end: int  # the offset of the next line
    words: list[str]

    @classmethod
    def of(cls, path: Location, comments: tuple[str, ...]) -> "HeaderLine":
        for line in files.lines_of(*files.head(path)):
            if line.text.strip() and not line.text.lstrip().startswith(comments):
                return cls(path, line.offset, line.end, line.text.split())
        raise GrapeError(f"{path}: the file is empty, or has nothing but comments")

    def numbers(self, words: list[str], count: int, form: str) -> list[int]:
        """These of its words as `count` whole numbers. `form` shows the user what the line should be."""
        if len(words) != count or not all(word.isdecimal() and len(word) < 100 for word in words):
            raise self.unlike(form)
        return [int(word) for word in words]

    def unlike(self, form: str) -> GrapeError:
        cause = f"expected the header {form!r}. If the format is another, pass --format"
        return files.fault(self.path, self.offset, cause)
