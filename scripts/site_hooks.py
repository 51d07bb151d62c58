"""MkDocs hooks that make the README the site's home page, and its tables of pages the menu."""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

README = Path(__file__).resolve().parent.parent / "README.md"
HOME = "index.md"


def on_config(config: MkDocsConfig) -> None:
    """Each table under the heading "Manual" is a section of the menu, named by its first cell."""
    manual = README.read_text(encoding="utf-8").partition("\n## Manual\n")[2]
    menu: list[dict[str, Any]] = [{"Home": HOME}]
    for section, rows in re.findall(r"^\| (.+?) \|.*\n\|[-|]+\n((?:\|.*\n)+)", manual, re.MULTILINE):
        pages = re.findall(r"^\| \[(.+?)\]\(docs/(.+?)\)", rows, re.MULTILINE)
        menu.append({section: [{title: path} for title, path in pages]})
    config.nav = menu


def on_files(files: Files, config: MkDocsConfig) -> None:
    content = README.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, HOME, content=content))
