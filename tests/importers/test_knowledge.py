"""`aforesaid import --shared`."""

import json
import zipfile

import pypdf
import pytest
from click.testing import CliRunner
from pypdf.generic import ContentStream, DictionaryObject, NameObject

import aforesaid
from aforesaid.cli import cli

WORD = """<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>
<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Laptops</w:t></w:r></w:p>
<w:p><w:r><w:t>Laptops are replaced every three years.</w:t></w:r></w:p></w:body></w:document>"""


def write_pdf(path, *pages, password=None):
    def table(**entries):
        return DictionaryObject({NameObject(f"/{name}"): one for name, one in entries.items()})

    writer, font = pypdf.PdfWriter(), table(BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(300, 300), ContentStream(None, writer)
        stream.set_data(f"BT /F 9 Tf 9 99 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = table(Font=table(F=font))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(path)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AFORESAID_EMBEDDING", "off")  # Or an import starts the local server.
    (folder := tmp_path / "handbook").mkdir()
    (folder / "leave.md").write_text("# Leave\n\n## Parental\n\nSixteen weeks.\n\n## Sick\n\nAny.")
    return folder


def run(folder):
    return json.loads(CliRunner().invoke(cli, ["import", "--shared", "--json", str(folder)]).stdout)


def documents():
    with aforesaid.open() as vault:
        return {one.key: one.text.rpartition("\n")[2] for one in vault.list(shared=True)}


def test_quotations_name_their_file_and_heading_or_page(folder):
    write_pdf(folder / "travel.pdf", "Book trains first.", "The hotel limit is 140 euros a night.")
    (folder / "keys.txt").write_bytes("Ключи лежат у администратора.\r\n".encode("utf-16"))
    (folder / "wifi.html").write_text("<script>x()</script><h2>Wi-Fi</h2><p>Ask at the desk.</p>")
    with zipfile.ZipFile(folder / "kit.docx", "w") as archive:
        archive.writestr("word/document.xml", WORD)
    assert run(folder)["errors"] == []
    assert documents() == {
        "handbook/keys.txt": "Ключи лежат у администратора.",
        "handbook/kit.docx § Laptops": "Laptops are replaced every three years.",
        "handbook/leave.md § Parental": "Sixteen weeks.",
        "handbook/leave.md § Sick": "Any.",
        "handbook/travel.pdf, page 1": "Book trains first.",
        "handbook/travel.pdf, page 2": "The hotel limit is 140 euros a night.",
        "handbook/wifi.html § Wi-Fi": "Ask at the desk.",
    }
    with aforesaid.open() as vault:
        block = vault.recall("What is the hotel limit?", user="a customer").text
    assert "document handbook/travel.pdf, page 2 (shared by the owner): The hotel" in block


def test_importing_again_replaces_what_changed_and_a_bad_file_costs_no_other(folder):
    write_pdf(folder / "travel.pdf", "Book trains first.")
    run(folder)
    (folder / "leave.md").write_text("# Leave\n\n## Parental\n\nTwenty weeks.")
    (folder / "travel.pdf").write_bytes(b"%PDF-1.7 cut sh")
    write_pdf(folder / "locked.pdf", "Secret.", password="a")
    write_pdf(folder / "scan.pdf", "")
    summary = run(folder)
    assert [(one["file"], one["reason"][:14]) for one in summary["errors"]] == [
        ("handbook/locked.pdf", "it is encrypte"),
        ("handbook/scan.pdf", "it has no text"),
        ("handbook/travel.pdf", "it is damaged "),
    ]
    assert (summary["added"], summary["updated"]) == (0, 1)
    assert documents() == {
        "handbook/leave.md § Parental": "Twenty weeks.",
        "handbook/travel.pdf, page 1": "Book trains first.",
    }


def test_private_text_is_not_shared_from_any_kind_of_file(folder):
    write_pdf(folder / "pay.pdf", "Bands. <private>Ann 90k", "Bo 80k</private> Ask.", "Bonuses.")
    (folder / "pay.html").write_text("<p>Hi <private>Cy 70k</private></p>")
    run(folder)
    with aforesaid.open() as vault:
        shared = {one.key: one.text for one in vault.list(shared=True)}
    assert "0k" not in "".join(shared.values())
    assert shared["handbook/pay.pdf, page 3"] == "Bonuses."


def test_an_empty_folder_or_a_second_of_the_same_name_erases_nothing(folder, tmp_path):
    run(folder)
    before = documents()
    (other := tmp_path / "other/handbook").mkdir(parents=True)
    run(other)
    both = CliRunner().invoke(cli, ["import", "--shared", str(folder), str(other)])
    assert "Two paths have one name" in both.stderr
    assert documents() == before != {}
