"""Stored text as HTML in which it can run nothing, load nothing and hide nothing."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from aforesaid.engine.index import analyser

MAX_MARKDOWN_CHARS = 50_000
"""Longer text is shown as it is stored, since parsing it would hold the page up."""

COLOURED_LANGUAGES = {
    *("bash", "c", "c++", "console", "cpp", "cs", "csharp", "css", "diff", "dockerfile", "go"),
    *("html", "ini", "java", "javascript", "js", "json", "jsx", "kotlin", "php", "py", "python"),
    *("ruby", "rust", "sh", "shell", "sql", "swift", "toml", "ts", "tsx", "typescript", "xml"),
    *("yaml", "yml", "zsh"),
}
"""A lexer's patterns cannot be interrupted, so stored text may choose only a well-worn one."""

_MAX_COLOURED_CHARS = 10_000  # Colouring longer code would hold up the page.
_MAX_COLOURED_LINE_CHARS = 400  # Several lexers are quadratic in the length of a line.
_MAX_NESTING = 40  # Above real Markdown, and below Python's recursion limit.
_PREVIEW_CHARS = 1200  # More than a list's row shows, without parsing a whole message.
# Stars are emphasis only around whole words: not in `5*60*1000`, `src/*/*.py` or `f(*a, **b)`.
_STARS_OPEN = re.compile(r"(?<![\w/\\.*)\]])\*+(?![\s/.,)*])", re.ASCII)
_STARS_CLOSE = re.compile(r"(?<![\s/\\(*])\*+(?![\w/*]|\.\w)", re.ASCII)
_OUTSIDE_ADDRESS = re.compile(r"https?://[^/]|mailto:", re.IGNORECASE)


def markdown(text: str) -> Markup:
    """Render Markdown. HTML in it stays text, and an image becomes a link."""
    if tokens := _parse(text):
        return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
    return Markup('<p class="verbatim" dir="auto">{}</p>').format(text)


def plain(text: str) -> str:
    """The start of a text without Markdown's punctuation, for a row in a list."""
    text = text[:_PREVIEW_CHARS]
    blocks = (
        "".join(map(_words, token.children)) if token.children else token.content
        for token in _parse(text)
    )
    return " ".join(filter(None, blocks)) or text


def sentence(text: object) -> Markup:
    """One of our own messages, with the commands that it puts in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def highlight(text: str, query: str) -> Markup:
    """Plain text with a mark around each word that search counts as one of the query's."""
    wanted = set(analyser.terms(query))
    return Markup().join(
        Markup("<mark>{}</mark>" if is_match else "{}").format("".join(run for run, _ in runs))
        for is_match, runs in groupby(_matches(text, wanted), key=lambda pair: pair[1])
    )


def _parse(text: str) -> list[Token]:
    """No tokens for a text that is too long, or so deep that the parser would drop some of it."""
    tokens = _PARSER.parse(text) if len(text) <= MAX_MARKDOWN_CHARS else []
    return tokens if all(token.level < _MAX_NESTING - 1 for token in tokens) else []


def _words(token: Token) -> str:
    return "\n" if token.type in ("softbreak", "hardbreak") else token.content


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Underscores are far more often part of a name, such as `__init__.py`, so they stay text."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    for star in state.delimiters[known:]:
        star.open &= bool(_STARS_OPEN.match(state.src, start))
        star.close &= bool(_STARS_CLOSE.match(state.src, start))
    return True


def _matches(text: str, wanted: set[str]) -> Iterator[tuple[str, bool]]:
    for sort, characters in groupby(text, key=_sort_of):
        run = "".join(characters)
        if sort == "unspaced":
            for at, character in enumerate(run):
                pairs = run[max(at - 1, 0) : at + 1], run[at : at + 2]
                yield character, not wanted.isdisjoint((character, *pairs))
        else:
            yield run, sort == "word" and not wanted.isdisjoint(analyser.terms(run))


def _sort_of(character: str) -> str:
    if not character.isascii() and analyser.is_unspaced(character):
        return "unspaced"
    return "word" if unicodedata.category(character)[0] in "LMN" else "gap"


def _coloured(code: str, language: str) -> str:
    longest_line = max(map(len, code.splitlines()), default=0)
    is_long = len(code) > _MAX_COLOURED_CHARS or longest_line > _MAX_COLOURED_LINE_CHARS
    if is_long or language not in COLOURED_LANGUAGES:
        return escape(code)
    lexer = get_lexer_by_name(language, stripnl=False)
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True))


class _Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        info = tokens[idx].info.strip()
        code = _coloured(tokens[idx].content, info.partition(" ")[0].lower())
        label = f'<span class="language">{escape(info)}</span>' if info else ""
        return f'<div class="code">{label}<pre tabindex="0"><code>{code}</code></pre></div>'

    def code_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return self.fence(tokens, idx)

    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        label = escape(f"Image: {tokens[idx].content or 'untitled'}")
        return f"{_link(tokens[idx], 'src')}{label}</a>"

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return _link(tokens[idx], "href")

    def list_item_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """An item keeps the number that was typed, and the plus sign of a pasted diff."""
        if number := tokens[idx].info:
            return f'<li value="{int(number)}">'
        return '<li class="plus">' if tokens[idx].markup == "+" else "<li>"

    def paragraph_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return "" if tokens[idx].hidden else '<p dir="auto">'

    # A memory's headings must not join the outline by which a screen reader moves about the page.
    def heading_open(self, *_: Any) -> str:
        return '<p class="heading" dir="auto">'

    def heading_close(self, *_: Any) -> str:
        return "</p>"

    def table_open(self, *_: Any) -> str:
        return '<div class="scrolls" tabindex="0"><table>'

    def table_close(self, *_: Any) -> str:
        return "</table></div>"

    # The content security policy forbids the inline style that would align a cell.
    def td_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side or "left"}">'

    th_open = td_open


def _link(token: Token, attribute: str) -> str:
    address = str(token.attrs[attribute])
    title = " ".join(filter(None, (address, str(token.attrs.get("title", "")))))
    template = '<a href="{}" title="{}" rel="noopener noreferrer nofollow" target="_blank">'
    return str(Markup(template).format(address, title))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link, such as a script or a path on this server, stays as it was typed."""
        return bool(_OUTSIDE_ADDRESS.match(url))


_PARSER = _Parser(
    "js-default", {"breaks": True, "maxNesting": _MAX_NESTING}, renderer_cls=_Renderer
)
# A link's definition, a backslash or `&amp;` would vanish from the page, but not from a prompt.
_PARSER.disable(["reference", "escape", "entity"])
_PARSER.inline.ruler.at("emphasis", _emphasis)
