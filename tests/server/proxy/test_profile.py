from tests.server.proxy.clients import ChatTalk

CHATS = [
    "Hi, I'm Noemi. Can you help me word a birthday card?",
    "I live in Bristol, what is there to do on a rainy day?",
    "I have a serious sesame allergy, so which oils are safe?",
    "My brother is a beekeeper. How long does honey keep?",
    "Big news: we moved to Ghent last month. How do I register a bicycle?",
]


def test_a_new_chat_is_told_the_allergy_and_the_current_city_once(site, provider):
    for text in CHATS:
        ChatTalk(site.url, site.key, user="noemi").ask(text)
    site.settle()

    talk = ChatTalk(site.url, site.key, user="noemi")
    talk.ask("Order me some lunch.")
    (block,) = provider.last.blocks.values()
    assert all(fact in block for fact in ("Noemi", "sesame allergy", "Ghent"))
    assert not any(other in block for other in ("Bristol", "beekeeper"))

    sent = provider.last.entries
    talk.ask("Make it a large one.")
    assert provider.last.entries[: len(sent)] == sent  # So the provider's cache stays valid.
    assert list(provider.last.blocks.values()) == [block]

    ChatTalk(site.url, site.key, user="omar").ask("Order me some lunch.")
    assert provider.last.blocks == {}
