"""A knowledge base: files as shared documents, one for each heading or page."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import chardet

from aforesaid.api.vault import Vault
from aforesaid.engine.cleaning.text import clean
from aforesaid.importers import markdown
from aforesaid.importers.options import Options
from aforesaid.importers.summary import Summary
from aforesaid.values import checks, extras
from aforesaid.values.errors import (
    AccessDeniedError,
    InvalidInputError,
    StorageError,
    TooLargeError,
    UnavailableError,
)
from aforesaid.values.memory import Memory

_MAX_FILE_BYTES = 200 << 20  # Above a long illustrated manual. A file is read whole.
_HEADING_CHARS = 100
_HEADING = re.compile(r"(?:#{1,6} +(.+)|(.+)\n[=-]+)(?:\n|$)")
_Parts = Iterator[tuple[str, str]]
"""Each part's place in its file, and its text."""


def import_shared(vault: Vault, path: Path, options: Options, summary: Summary) -> None:
    """Make the shared documents from a file or a folder of this name what it holds now."""
    root = path.resolve()
    if not root.exists():
        return summary.fail(str(path), "there is no such file or folder.")
    held, unread = _imported(vault, root.name, options), list[OSError]()
    files = [root]
    if root.is_dir():
        walk = os.walk(root, onerror=unread.append)
        files = sorted(Path(folder, name) for folder, _, names in walk for name in names)
    for problem in unread:
        summary.fail(str(problem.filename), f"{problem.strerror}, so nothing was erased.")
    for file in files:
        name = file.relative_to(root.parent)
        if not file.is_file() or any(part.startswith((".", "~$")) for part in name.parts[1:]):
            continue
        if (format := _FORMATS.get(file.suffix.lower())) is None:
            summary.skipped["files of other kinds"] += 1
            continue
        try:
            for key, text in _documents(file, name.as_posix(), format[1], options, summary):
                _put(vault, key, text, held.pop(key, None), name, options, summary)
            summary.files[format[0]] += 1
        except (AccessDeniedError, StorageError, UnavailableError):
            raise
        except Exception as error:  # noqa: BLE001 - each library fails in its own ways
            summary.fail(str(name), _reason(error))
            held = {key: m for key, m in held.items() if m.metadata["file"] != name.as_posix()}
    # An empty folder is more likely a disk that is not mounted than the end of a handbook.
    if held and files and not unread:
        vault.forget([memory.id for memory in held.values()], user=options.user)
        summary.skipped["parts that are gone, and were erased"] += len(held)
    return None


def _imported(vault: Vault, root: str, options: Options) -> dict[str, Memory]:
    found: dict[str, Memory] = {}
    for offset in count(0, checks.MAX_PAGE):
        page = vault.list(
            shared=True,
            metadata={"imported_from": root},
            limit=checks.MAX_PAGE,
            offset=offset,
            user=options.user,
        )
        found |= {one.key: one for one in page if one.key and one.project == options.project}
        if len(page) < checks.MAX_PAGE:
            break
    return found


def _documents(
    file: Path,
    name: str,
    read: Callable[[Path, Options], _Parts],
    options: Options,
    summary: Summary,
) -> list[tuple[str, str]]:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise TooLargeError(f"over the limit of {_MAX_FILE_BYTES >> 20} MiB. Split it.")
    found, uses = [], Counter[str]()
    for place, text in read(file, options):
        uses[place] += 1
        if text := clean(text).strip():
            found.append((name + place + f" ({uses[place]})" * (uses[place] > 1), text))
        else:
            summary.warn(name, f"{place.strip(', ')} has no text. If it is a scan, run OCR on it.")
    if not found and uses:
        raise InvalidInputError("it has no text. If it is a scan, run OCR on it first.")
    return found


def _put(
    vault: Vault,
    key: str,
    text: str,
    old: Memory | None,
    name: Path,
    options: Options,
    summary: Summary,
) -> None:
    if old and old.text == text:
        summary.skipped["duplicate"] += 1
        return
    vault.documents.put(
        key,
        text,
        shared=True,
        origin="person",
        source="import",
        user=options.user,
        project=options.project,
        metadata={"imported_from": name.parts[0], "file": name.as_posix()},
    )
    summary.added += not old
    summary.updated += bool(old)


def _reason(error: Exception) -> str:
    if isinstance(error, ImportError):
        return f"reading it needs an extra. {extras.advice('documents')}"
    is_explained = isinstance(error, InvalidInputError | OSError)
    return str(error) if is_explained else f"it is damaged or encrypted ({error})."


def _sections(text: str) -> _Parts:
    for _, body in markdown.documents(text):
        for section in markdown.sections(body):
            lead = section.partition("\n\n")[0]
            titles = [atx or setext for atx, setext in _HEADING.findall(lead)]
            title = " ".join(clean(titles[-1]).split()).strip("# ") if titles else ""
            yield f" § {title[:_HEADING_CHARS]}" * bool(title), section


def _text(file: Path, options: Options) -> _Parts:
    data = file.read_bytes()
    encoding = options.encoding or chardet.detect(data, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InvalidInputError("this is not text.")
    return _sections(data.decode(encoding).removeprefix("\ufeff"))


def _html(file: Path, options: Options) -> _Parts:
    return _from_html(file.read_bytes())


def _from_html(page: bytes | str) -> _Parts:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(page, "html.parser")
    for tag in soup(["head", "nav", "script", "style", "template", "img", "private"]):
        tag.decompose()
    converter = MarkdownConverter(
        heading_style="atx", escape_asterisks=False, escape_underscores=False
    )
    return _sections(converter.convert_soup(soup))


def _word(file: Path, options: Options) -> _Parts:
    import mammoth

    with file.open("rb") as stream:
        return _from_html(mammoth.convert_to_html(stream, convert_image=lambda _: []).value)


def _pdf(file: Path, options: Options) -> _Parts:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # The summary says what went wrong.
    reader = pypdf.PdfReader(file)
    if reader.is_encrypted and not reader.decrypt(""):
        raise InvalidInputError("it is encrypted. Save a copy without its password.")
    pages = {str(number): page.extract_text() for number, page in enumerate(reader.pages, 1)}
    if any("<private" in text.lower() for text in pages.values()):  # It may span pages.
        whole = "".join(f"\n\ue000{number}\n{text}" for number, text in pages.items())
        pages = dict(re.findall(r"\ue000(\d+)([^\ue000]*)", clean(whole, mask=False)))
    return ((f", page {number}", text) for number, text in pages.items())


_FORMATS: dict[str, tuple[str, Callable[[Path, Options], _Parts]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), ("Markdown", _text)),
    **dict.fromkeys((".txt", ".text"), ("text", _text)),
    **dict.fromkeys((".html", ".htm"), ("HTML", _html)),
    ".docx": ("Word", _word),
    ".pdf": ("PDF", _pdf),
}
