"""A card for the dashboard, and how blocks become its lines.

Each block is HTML on one line. Markdown passes such a line through as it is, so nothing in a user's
name is taken for a link or an image, as it can be even after backslashes.
"""

import hashlib
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from gridlab.report.blocks import Block, Bullets, Heading, Headlines, Notice, Table, in_brief


@dataclass(frozen=True)
class Card:
    """One artifact. Its title is gridlab's own words; users' names go in its lines."""

    kind: str
    title: str
    lines: list[str]

    def key(self, study: str) -> str:
        return f"{key_stem(study)}-{self.kind}"

    @property
    def markdown(self) -> str:
        return "\n\n".join(self.lines)


@dataclass(frozen=True)
class Link:
    text: str
    address: str


def key_stem(study: str) -> str:
    """The dashboard heads a card with its key, in which it allows only a-z, 0-9 and dashes."""
    words = re.findall("[a-z0-9]+", study.lower())
    if not (words and study.isascii()):  # what is left may not tell the study from others
        words.append(hashlib.sha256(study.encode()).hexdigest()[:6])
    return "-".join(words)


def status_keys(studies: Iterable[str]) -> Iterator[str]:
    """North and north have one stem, but must not have one card."""
    seen: Counter[str] = Counter()
    for stem in map(key_stem, studies):
        seen[stem] += 1
        yield f"{stem}-status" + f"-{seen[stem]}" * (seen[stem] > 1)


def paragraph(*parts: str | Link) -> str:
    """The empty parts are left out."""
    return f"<p>{' '.join(map(_inline, filter(None, parts)))}</p>"


def heading(text: str) -> str:
    return _element("h3", text)


def stacked(*parts: str | Link) -> str:
    """A paragraph with a line for each part."""
    return f"<p>{'<br>'.join(map(_inline, parts))}</p>"


def lines_of(blocks: Iterable[Block]) -> Iterator[str]:
    for block in in_brief(blocks):
        match block:
            case Headlines(items):
                rows = [(f"{h.figure} {h.meaning}", h.detail) for h in items]
                yield _table(Table(["Finding", "Detail"], rows))
            case Heading():
                yield heading(block)
            case Notice():
                yield f"<p>{_element('strong', block)}</p>"
            case Bullets(items):
                yield from map(paragraph, items)
            case Table():
                yield from [paragraph(block.caption)] * bool(block.caption)
                yield _table(block)
            case str():
                yield paragraph(block)


def image(svg: str, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<p><img alt="{_text(description)}" src="{source}"></p>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.titles)}</thead><tbody>{body}</tbody></table>"


def _inline(part: str | Link) -> str:
    if isinstance(part, Link):
        return f'<a href="{_text(part.address)}">{_text(part.text)}</a>'
    return _text(part)


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_text(text)}</{tag}>"


def _text(text: str) -> str:
    return escape(" ".join(text.split()))
