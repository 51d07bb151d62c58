import re

from commands import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


def file_of(path):
    return ROOT / path[1:] if path.startswith("/") else ROOT / "grape" / path


def test_every_path_that_the_architecture_names_is_there():
    paths = re.findall(r"`(/[\w./-]+|[\w/]+\.py|[\w/]+/)`", PAGE)
    assert len(paths) > 50 and [path for path in paths if not file_of(path).exists() and path != "grape/"] == []


def test_every_name_is_in_the_file_that_the_architecture_gives():
    places = re.findall(r"`(\w+)`\s+(?:in|of)\s+`([\w/]+\.py)`", PAGE)
    missing = [
        name for name, path in places if not re.search(rf"^( *def |class )?{name}\b", file_of(path).read_text(), re.M)
    ]
    assert len(places) > 5 and missing == []
