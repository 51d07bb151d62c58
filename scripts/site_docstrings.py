"""A Griffe extension for the site's reference. It adapts our docstrings to what Griffe and Markdown expect."""

import re
from typing import Any

import griffe


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **others: Any) -> None:
        if obj.docstring:
            obj.docstring.value = with_fenced_examples(with_joined_names(obj.docstring.value))


def with_fenced_examples(text: str) -> str:
    """Mark the doctest that ends a docstring as code, unless it has a heading in NumPy's style."""
    if "Examples\n--------" in text:
        return text
    return re.sub(r"^>>> .*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE | re.DOTALL)


def with_joined_names(text: str) -> str:
    """In an entry such as `vertices, edges: Their numbers`, Griffe would take what follows a space for a type."""
    return re.sub(r"^(    \w+), (\w+: )", "\\1,\N{NO-BREAK SPACE}\\2", text, flags=re.MULTILINE)
