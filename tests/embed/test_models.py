import shutil
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import aforesaid
from aforesaid.cli import cli
from aforesaid.embed import Embedders, calibration, catalogue, endpoint, loading
from aforesaid.embed.download import fetch
from aforesaid.engine.index import indexing
from aforesaid.home.settings import Settings
from aforesaid.values.errors import InvalidInputError, UnavailableError
from tests.support.mock_embeddings import MockEmbeddings
from tests.support.mock_hub import running_hub
from tests.support.talk import texts, user

FACT = "I adopted a greyhound last spring."
PARAPHRASE = "What breed is my dog?"
OTHERS = ["The invoice is due on Friday.", "Our servers run Debian.", "Tulips need cold soil."]


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    """Forget every model but the default, and retry a failed one at once."""
    default = loading._slots.setdefault("default", loading._Slot())
    monkeypatch.setattr(loading, "_slots", {"default": default})
    monkeypatch.setattr(loading, "RETRY_AFTER_S", 0)


@pytest.fixture
def open_vault(tmp_path):
    return lambda **given: aforesaid.open(tmp_path / "v.db", settings=Settings.load(**given))


@pytest.fixture
def model_copy(tmp_path):
    return shutil.copytree(fetch(catalogue.MODELS["default"]), tmp_path / "my model")


def fill(vault):
    for number, text in enumerate([FACT, *OTHERS]):
        vault.capture([user(text)], session=f"s{number}")


def waiting(vault):
    index = vault.admin.status().index
    return index.passages - index.embedded


def test_a_copy_of_the_model_in_a_folder_needs_no_second_reading(open_vault, model_copy):
    with open_vault() as vault:
        fill(vault)
        vault.admin.use_model(str(model_copy))
        assert waiting(vault) == 0
        assert texts(vault.recall(PARAPHRASE).hits) == [FACT]


def test_a_half_written_model_leaves_keywords_and_says_so(open_vault, model_copy):
    weights = model_copy / "onnx" / "model_quantized.onnx"
    weights.write_bytes(weights.read_bytes()[:100_000])
    with open_vault(model=str(model_copy)) as vault:
        fill(vault)
        recall = vault.recall("greyhound")
        assert texts(recall.hits) == [FACT]
        assert "cannot be loaded" in recall.degraded
        assert "cannot be loaded" in vault.admin.status().index.degraded


def test_with_no_model_and_no_network_keywords_work_and_vectors_come_later(tmp_path, open_vault):
    script = (
        "import aforesaid, sys\n"
        "with aforesaid.open(sys.argv[1]) as vault:\n"
        f"    vault.remember({FACT!r})\n"
        "    recall = vault.recall('greyhound')\n"
        "    print(len(recall.hits), recall.degraded)"
    )
    offline = {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1", "HOME": str(tmp_path)}
    command = [sys.executable, "-c", script, tmp_path / "v.db"]
    printed = subprocess.run(command, env=offline, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("1 Xenova/all-MiniLM-L6-v2 could not be downloaded")
    with open_vault() as vault:
        indexing.embed_pending(vault._core)
        assert texts(vault.recall(PARAPHRASE).hits) == [FACT]


@pytest.mark.parametrize("name", ["model_quantized.onnx", "tokenizer.json"])
def test_a_file_that_was_cut_short_in_the_cache_is_fetched_again(tmp_path, name):
    script = "import aforesaid.embed; aforesaid.embed.Embedders(aforesaid.Settings()).load()"
    with running_hub(fetch(catalogue.MODELS["default"])) as hub:
        hub.flowing.set()
        env = {"HOME": tmp_path, "HF_ENDPOINT": hub.url}
        subprocess.check_call([sys.executable, "-c", script], env=env)
        [file] = tmp_path.rglob(name)
        file.write_bytes((whole := file.read_bytes())[:1000])
        subprocess.check_call([sys.executable, "-c", script], env=env)
    assert file.read_bytes() == whole


def test_running_the_model_leaves_no_device_id_or_report(tmp_path, model_copy):
    (home := tmp_path / "empty").mkdir()
    script = (
        "import aforesaid, sys\n"
        "with aforesaid.open(sys.argv[1]) as vault:\n"
        f"    vault.remember({FACT!r})\n"
        f"    print(len(vault.recall({PARAPHRASE!r}).hits))"
    )
    env = {"HOME": home, "AFORESAID_HOME": tmp_path / "ours", "AFORESAID_MODEL": model_copy}
    command = [sys.executable, "-c", script, tmp_path / "v.db"]
    assert subprocess.check_output(command, env=env, text=True) == "1\n"
    assert list(home.rglob("*")) == []


def test_a_model_loads_from_a_folder_whose_name_the_locale_cannot_spell(model_copy):
    folder = model_copy.rename(model_copy.with_name("modèle"))
    script = "from aforesaid.embed.local import *; import sys; LocalEmbedder(Path(sys.argv[1]))"
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "HOME": folder.parent}
    assert subprocess.call([sys.executable, "-c", script, folder], env=env) == 0


def test_keyword_recall_imports_no_heavy_library(tmp_path, open_vault):
    with open_vault() as vault:
        fill(vault)
    script = (
        "import aforesaid, sys\n"
        "with aforesaid.open(sys.argv[1]) as vault:\n"
        "    assert vault.recall('When is the invoice due?').hits\n"
        "print(sorted({'numpy', 'onnxruntime', 'huggingface_hub', 'httpx'} & set(sys.modules)))"
    )
    env = {"AFORESAID_EMBEDDING": "off", "HOME": str(tmp_path)}
    command = [sys.executable, "-c", script, tmp_path / "v.db"]
    assert subprocess.check_output(command, env=env, text=True) == "[]\n"


def test_a_server_answers_by_keyword_while_the_model_loads(open_vault, model_copy, monkeypatch):
    with open_vault() as vault:
        fill(vault)
    go, real_open = threading.Event(), Embedders._open
    monkeypatch.setattr(loading, "_slots", {})
    monkeypatch.setattr(Embedders, "_open", lambda *given: go.wait(60) and real_open(*given))
    with open_vault(embedding="background") as vault:
        recall = vault.recall("greyhound")
        go.set()
        assert texts(recall.hits) == [FACT]
        assert "still loading" in recall.degraded
        deadline = time.monotonic() + 120
        while vault.recall(PARAPHRASE).degraded and time.monotonic() < deadline:
            time.sleep(0.05)
        assert texts(vault.recall(PARAPHRASE).hits) == [FACT]


def test_an_endpoint_ranks_and_gates_without_token_vectors(open_vault):
    with MockEmbeddings() as mock, open_vault(model=mock.name(), embedding_key="k") as vault:
        fill(vault)
        assert texts(vault.recall(PARAPHRASE).hits)[0] == FACT
        assert vault.recall("Reverse a linked list in C.").text == ""
    assert {(r["path"], r["key"], r["model"]) for r in mock.requests} == {
        ("/v1/embeddings", "Bearer k", "mock")
    }


def test_a_stopped_endpoint_is_replaced_by_no_other_model(open_vault):
    mock = MockEmbeddings()
    with mock, open_vault(model=mock.name()) as vault:
        vault.remember(OTHERS[0])
    loading._slots.pop(mock.name())
    with open_vault() as vault:
        vault.remember(FACT)
        hits = vault.search("greyhound")
        assert texts(hits) == [FACT]
        assert "did not answer" in hits.degraded
        assert waiting(vault) == 1
        with mock:
            indexing.embed_pending(vault._core)
            assert waiting(vault) == 0
            assert texts(vault.search(PARAPHRASE))[0] == FACT


@pytest.mark.parametrize(
    "reply",
    [
        (401, b'{"error": "secret-key is wrong"}'),
        (200, b"<html>"),
        (200, b'{"data": []}'),
        (200, b'{"data": [{"index": 0, "embedding": [1, 2]}]}'),
        (200, b'{"data": [{"index": 0, "embedding": null}]}'),
    ],
)
def test_a_bad_reply_is_reported_and_loses_nothing(open_vault, reply):
    with MockEmbeddings() as mock, open_vault(model=mock.name()) as vault:
        vault.remember(OTHERS[0])
        mock.reply = reply
        vault.remember(FACT)
        hits = vault.search("greyhound")
    assert texts(hits) == [FACT]
    assert "/v1/embeddings" in hits.degraded
    assert "secret-key" not in hits.degraded


def test_a_text_that_an_endpoint_refuses_costs_no_other(open_vault, monkeypatch, caplog):
    monkeypatch.setattr(loading, "RETRY_AFTER_S", 30)
    with MockEmbeddings() as mock, open_vault(model=mock.name()) as vault:
        mock.before = lambda given: (400, {}) if OTHERS[1] in given else None
        vault.capture([user(text) for text in (FACT, *OTHERS)], session="s")
        with vault._core.database.read() as tx:
            assert (waiting(vault), tx.value("SELECT count(*) FROM vectors")) == (0, 3)
        assert "refused a passage" in caplog.text
        hits = vault.search(OTHERS[1])
        assert (texts(hits)[0], "answered 400" in hits.degraded) == (OTHERS[1], True)
        assert vault.search(PARAPHRASE).degraded is None
        mock.before = lambda given: (400, {})  # Now the fault is not the text's.
        vault.remember("It waits for the endpoint.")
        assert waiting(vault) == 1


def test_an_endpoint_may_start_slowly_take_few_texts_and_need_a_query(open_vault, monkeypatch):
    def before(given):
        time.sleep(0.2 if len(mock.requests) == 1 else 0)
        return (400, {}) if len(given) > 10 else None

    monkeypatch.setattr(endpoint, "_QUERY_TIMEOUT_S", 0.1)
    with MockEmbeddings() as mock, open_vault() as vault:
        mock.before = before
        vault.admin.use_model(mock.name().replace("#", "?api-version=1#"))
        mock.requests.clear()
        vault.capture([user(f"Item {number}") for number in range(12)], session="s")
        assert waiting(vault) == 0
    assert [len(request["input"]) for request in mock.requests] == [9, 3]
    assert mock.requests[0]["path"] == "/v1/embeddings?api-version=1"


def test_an_endpoint_is_left_alone_for_as_long_as_it_asks(open_vault, monkeypatch):
    monkeypatch.setattr(loading, "RETRY_AFTER_S", 30)
    refusals = [(429, {"Retry-After": "0"})]
    with MockEmbeddings() as mock, open_vault(model=mock.name()) as vault:
        mock.before = lambda given: refusals.pop() if refusals else None
        vault.remember(FACT)
        assert waiting(vault) == 0
        clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
        monkeypatch.setattr(loading, "time", clock)
        pauses_s = {"5": 5, "90": 90, "Fri, 01 Jan 2100 00:00:00 GMT": 3600, "soon": 30}
        for asked, pause_s in pauses_s.items():
            refusals.append((429, {"Retry-After": asked}))
            for later_s, is_degraded in ((0, True), (pause_s - 1, True), (1, False)):
                clock.now += later_s
                assert bool(vault.search(PARAPHRASE).degraded) == is_degraded


def test_a_switch_resumes_never_mixes_and_keeps_answering(open_vault, monkeypatch):
    monkeypatch.setattr("aforesaid.engine.background.Worker.start", lambda _: None)
    with MockEmbeddings() as mock:
        with open_vault(model=mock.name("a")) as vault:
            fill(vault)
        with open_vault(model=mock.name("b")) as vault:
            assert indexing.embed_pending(vault._core, limit=2) == 2
            assert texts(vault.recall(PARAPHRASE).hits)[0] == FACT
            assert mock.requests[-1]["model"] == "a"
        mock.requests.clear()
        with open_vault() as vault:
            assert indexing.embed_pending(vault._core) == 2
            assert sorted(mock.texts) == sorted([FACT, OTHERS[0]])
            assert texts(vault.recall(PARAPHRASE).hits)[0] == FACT
            assert mock.requests[-1]["model"] == "b"
            with vault._core.database.read() as tx:
                assert tx.rows("SELECT count(*), count(DISTINCT model) FROM vectors") == [(4, 1)]


def test_a_replaced_models_vectors_go_even_if_their_deletion_is_cut_short(open_vault, monkeypatch):
    def fail(*given):
        raise KeyboardInterrupt

    monkeypatch.setattr("aforesaid.engine.background.Worker.start", lambda _: None)
    with MockEmbeddings() as mock:
        with open_vault(model=mock.name("a")) as vault:
            fill(vault)
        with open_vault(model=mock.name("b")) as vault:
            with monkeypatch.context() as patch:
                patch.setattr("aforesaid.store.vectors.drop_others", fail)
                with pytest.raises(KeyboardInterrupt):
                    indexing.embed_pending(vault._core)
            indexing.embed_pending(vault._core)
            with vault._core.database.read() as tx:
                assert tx.rows("SELECT count(*), count(DISTINCT model) FROM vectors") == [(4, 1)]


def test_a_process_that_ends_while_the_model_loads_lets_it_finish(tmp_path, model_copy):
    script = (
        "import sys, threading, time\n"
        "from aforesaid.embed import Embedders, local\n"
        "from aforesaid.home.settings import Settings\n"
        "began, real = threading.Event(), local._load_session\n"
        "def slowly(path):\n"
        "    began.set(); time.sleep(0.5); session = real(path); print('loaded', flush=True)\n"
        "    return session\n"
        "local._load_session = slowly\n"
        "load = Embedders(Settings()).load\n"
        "threading.Thread(target=load, args=sys.argv[1:], daemon=True).start()\n"
        "began.wait()"
    )
    command = [sys.executable, "-c", script, model_copy]
    assert subprocess.check_output(command, env={"HOME": tmp_path}, text=True) == "loaded\n"


def test_a_copy_of_an_english_model_is_known_to_read_english_alone(open_vault, model_copy):
    with open_vault(model=str(model_copy)) as vault:
        vault.remember("我去年春天领养了一只灰狗。")
        index = vault.admin.status().index
    assert index.english_only
    assert "model use multilingual" in index.suggestion


def test_a_memory_erased_while_it_is_embedded_leaves_no_vector(open_vault, monkeypatch):
    with open_vault(embedding="off") as writer:
        note, real_encode = writer.remember(FACT), indexing._encode
        monkeypatch.setattr("aforesaid.engine.background.Worker.start", lambda _: None)
        monkeypatch.setattr(
            indexing, "_encode", lambda *given: writer.forget(note.id) and real_encode(*given)
        )
        with open_vault() as vault:
            indexing.embed_pending(vault._core)
            with vault._core.database.read() as tx:
                for table in ("vectors", "token_signs", "term_counts", "passages", "unembedded"):
                    assert tx.value(f"SELECT count(*) FROM {table}") == 0


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("minilm", "not a model"),
        ("http://127.0.0.1/v1", "after '#'"),
        ("http://me:pw@127.0.0.1/v1#m", "no password"),
        ("http://127.0.0.1/v1?api-key=k#m", "no password"),
        ("http://[#m", "not a valid address"),
    ],
)
def test_a_bad_name_changes_nothing(open_vault, name, complaint):
    with open_vault() as vault:
        with pytest.raises(InvalidInputError, match=complaint):
            vault.admin.use_model(name)
        assert vault.admin.status().index.model == "default"


def test_a_folder_without_a_model_is_refused(open_vault, tmp_path):
    with open_vault() as vault, pytest.raises(UnavailableError, match="holds no model"):
        vault.admin.use_model(str(tmp_path))


def test_other_models_are_calibrated_to_what_the_default_really_scores():
    probes = [text for pair in calibration._PAIRS for text in pair]
    lead = calibration.lead_of(Embedders(Settings()).load().embed(probes))
    assert lead == pytest.approx(calibration._DEFAULT_LEAD, abs=0.02)


def test_the_multilingual_model_is_suggested_and_reads_across_languages(tmp_path, open_vault):
    said = ["我上个月养了一只小狗，它很喜欢散步。", "发票必须在周五之前付款。", "ประชุมทีมทุกวันจันทร์"]
    with open_vault() as vault:
        for text in said:
            vault.remember(text)
        assert vault.recall("今天的晚饭吃什么").text == ""
    where = ["--vault", str(tmp_path / "v.db")]
    shown = CliRunner().invoke(cli, ["model", "show", *where])
    assert "English only" in shown.stdout
    assert "aforesaid model use multilingual" in shown.stderr
    used = CliRunner().invoke(cli, ["model", "use", "multilingual", "--wait", *where])
    assert used.stdout.startswith("Model: multilingual\n")
    with open_vault() as vault:
        while waiting(vault):
            indexing.embed_pending(vault._core)
        indexing.embed_pending(vault._core)
        assert texts(vault.search("Do I have a pet?"))[0] == said[0]
        assert texts(vault.search("When is the team meeting?"))[0] == said[2]
        assert texts(vault.recall("我的宠物是什么？").hits)[0] == said[0]
        assert vault.recall("如何用C语言反转链表？").text == ""
