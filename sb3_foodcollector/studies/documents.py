"""One document as HTML or Markdown, and tables as CSV. Whatever text goes in stays text."""

import base64
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2


@dataclass(frozen=True)
class Chart:
    file_name: str
    description: str
    png: bytes


@dataclass(frozen=True)
class Section:
    """:param table: Its first row is the header."""

    heading: str
    paragraphs: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    charts: list[Chart] = field(default_factory=list)


_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ sections[0].heading }}</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
h2 { margin-top: 2.5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
img { max-width: 100%; margin-top: 1rem }
</style>
</head>
<body>
{% for section in sections %}
{% set tag = "h1" if loop.first else "h2" %}
<{{ tag }}>{{ section.heading }}</{{ tag }}>
{% for paragraph in section.paragraphs %}
<p>{{ paragraph }}</p>
{% endfor %}
{% if section.table %}
<div><table>
{% for row in section.table %}
{% set tag = "th" if loop.first else "td" %}
<tr>{% for cell in row %}<{{ tag }}>{{ cell }}</{{ tag }}>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% for chart in section.charts %}
<img alt="{{ chart.description }}" src="data:image/png;base64,{{ b64encode(chart.png).decode() }}">
{% endfor %}
{% endfor %}
</body>
</html>
"""

# An underscore inside a word is no markup. A colon or a dot can make a link of an address.
_MARKUP = re.compile(r"[\\`*\[\]<>&|#~$@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def to_html(sections: list[Section]) -> str:
    page = jinja2.Template(_PAGE, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    return page.render(sections=sections, b64encode=base64.b64encode)


def to_markdown(sections: list[Section]) -> str:
    blocks: list[str] = []
    for section in sections:
        blocks.append(f"{'##' if blocks else '#'} {_as_markdown_text(section.heading)}")
        blocks += map(_as_markdown_text, section.paragraphs)
        if section.table:
            header, *rows = ([_as_markdown_text(cell) for cell in row] for row in section.table)
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)))
        blocks += (f"![{_as_markdown_text(chart.description)}]({chart.file_name})" for chart in section.charts)
    return "\n\n".join(blocks) + "\n"


def _as_markdown_text(text: str) -> str:
    """A backslash where every dialect takes one, and otherwise a character reference."""
    line = " ".join(text.split())
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}" if mark[0] in "\\`*_[]#" else f"&#{ord(mark[0])};", line)


def to_csv(rows: Sequence[Sequence[Any]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [_as_spreadsheet_cell(cell) for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def _as_spreadsheet_cell(cell: Any) -> Any:
    """An apostrophe keeps a formula from running. In some countries a spreadsheet starts a cell at a semicolon too."""
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", cell) if isinstance(cell, str) else cell
