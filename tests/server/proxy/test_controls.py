"""What a request can say about memory."""

import pytest

FACT = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"
BOTH = ["user", "assistant"]


@pytest.mark.parametrize(
    ("options", "recalls", "stored"),
    [
        ({}, True, BOTH),
        ({"headers": {"X-Memory-Mode": "read"}}, True, []),
        ({"headers": {"X-Memory-Mode": "Write"}}, False, BOTH),
        ({"headers": {"X-Memory-Mode": "off"}}, False, []),
        ({"headers": {"X-Memory-Store": "false"}}, True, ["assistant"]),
        ({"headers": {"X-Memory-Store-Response": "false"}}, True, ["user"]),
        ({"headers": {"X-Memory-Budget": "10"}}, False, BOTH),
        ({"params": {"memory": "off"}}, False, []),
        ({"params": {"mode": "read"}}, True, []),
        ({"params": {"store": "false"}}, True, ["assistant"]),
        ({"body": {"memory": False}}, False, []),
        ({"body": {"memory_mode": "none"}}, False, []),
        ({"body": {"memory_store": False, "session_id": "s1"}}, True, ["assistant"]),
        ({"body": {"memory_store_response": False, "context_limit": 3}}, True, ["user"]),
        (
            {"body": {"messages": [{"role": "user", "content": QUESTION, "memory": False}]}},
            True,
            ["assistant"],
        ),
    ],
)
def test_controls_work_and_do_not_reach_the_provider(site, provider, options, recalls, stored):
    site.remember(FACT)
    site.chat(QUESTION, **options)
    seen = provider.last
    assert bool(seen.blocks) == recalls
    assert [role for role, _ in site.said()] == stored
    assert (seen.target, list(seen.body)) == ("/v1/chat/completions", ["model", "messages"])
    assert list(seen.entries[0]) == ["role", "content"]
    assert not [name for name in seen.headers if "memory" in name]


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"X-Memory-Mode": "of"}},
        {"headers": {"X-Memory-Store": "nope"}},
        {"headers": {"X-Memory-User": ""}},
        {"headers": {"X-Memory-Budget": "-1"}},
        {"body": {"memory_project": ["a"]}},
        {"body": {"memory_budget": True}},
        {"body": {"user": 42}},
        {"body": {"user": ""}},
    ],
)
def test_a_bad_control_is_refused_before_anything_is_sent_or_stored(site, provider, options):
    response = site.chat(QUESTION, **options)
    assert (response.status_code, response.json()["code"]) == (400, "invalid_input")
    assert (provider.seen, site.said()) == ([], [])


@pytest.mark.parametrize(
    ("route", "body", "headers"),
    [
        ("/v1/chat/completions", {"user": "Łucja"}, {}),
        ("/v1/chat/completions", {"safety_identifier": "Łucja"}, {}),
        ("/v1/chat/completions", {"user": "bob"}, {"X-Memory-User": "Łucja".encode()}),
        ("/v1/messages", {"metadata": {"user_id": "Łucja"}}, {}),
        ("/v1/messages", {"memory_user": "Łucja"}, {}),
    ],
)
def test_the_user_comes_from_our_control_or_else_the_providers_field(
    site, provider, route, body, headers
):
    site.remember(FACT, user="Łucja")
    site.remember("The staging database listens on port 1111.")
    site.post(route, {"messages": [{"role": "user", "content": QUESTION}], **body}, headers=headers)
    assert FACT in provider.last.blocks[0]
    assert "1111" not in provider.last.blocks[0]
    assert (len(site.said(user="Łucja")), site.said()) == (2, [])
    assert all(provider.last.body[name] == body[name] for name in body if name != "memory_user")


@pytest.mark.parametrize("session", [" padded ", "two\r\nlines: x", "ไทย"])
def test_any_session_label_is_kept_as_it_is_and_stays_text_in_the_response(site, session):
    response = site.chat("hello", body={"session_id": session})
    assert (response.status_code, response.headers.get("lines")) == (200, None)
    assert len(site.said(session=session)) == 2


def test_a_project_sees_its_own_memories(site, provider):
    site.remember(FACT, project="shop")
    site.chat(QUESTION, headers={"X-Memory-Project": "garden"})
    site.chat(QUESTION, body={"memory_project": "shop"})
    assert [bool(seen.blocks) for seen in provider.seen] == [False, True]
    assert len(site.said(project="garden")) == 2


@pytest.mark.parametrize(("rights", "recalls", "stored"), [("read", True, 0), ("write", False, 2)])
def test_a_key_does_no_more_than_its_rights(site, provider, rights, recalls, stored):
    site.remember(FACT)
    site.chat(
        QUESTION, key=site.server.key(site.name, rights=rights), headers={"X-Memory-Mode": "on"}
    )
    assert (bool(provider.last.blocks), len(site.said())) == (recalls, stored)


def test_a_bound_key_stays_with_its_user(site, provider):
    site.remember(FACT, user="bob")
    key = site.server.key(site.name, user="ann")
    assert site.chat(QUESTION, key=key, headers={"X-Memory-User": "bob"}).status_code == 403
    site.chat(QUESTION, key=key, body={"user": "bob"})
    assert (provider.last.blocks, len(site.said(user="ann")), site.said(user="bob")) == ({}, 2, [])


def test_another_vaults_key_recalls_nothing(site, provider):
    site.remember(FACT)
    site.chat(QUESTION, key=site.server.key(f"{site.name}-other"))
    assert (provider.last.blocks, site.said()) == ({}, [])


def test_a_vault_that_requires_a_user_refuses_a_request_without_one(site, provider):
    site.vault.admin.set_policy(require_user=True)
    assert "requires a user" in site.chat(QUESTION).json()["error"]
    assert site.chat(QUESTION, headers={"X-Memory-Mode": "off"}).is_success
    assert site.chat(QUESTION, body={"user": "ann"}).is_success
