"""A vault with words in it that must not get out."""

from dataclasses import dataclass
from itertools import count

WORDS = {None: "quillfern", "ann": "zephyrmarl", "bob": "tarnwhistle"}
_names = count()


@dataclass
class Seeded:
    """A vault in which the owner and two users each have a message, two notes and a document."""

    server: object

    def __post_init__(self):
        self.name = f"seeded-{next(_names)}"
        self.key_id = self.server.catalogue.create_key(vault=self.name)[1].id
        self.vault = self.server.vault(self.name)
        self.ids = {}
        for user, word in WORDS.items():
            scope = {"user": user, "project": "garden"}
            text = f"The locker word is {word}."
            said, steps = [{"role": "user", "content": text}], [{"edit": "locker.py"}]
            self.vault.capture(said, session="s", steps=steps, **scope)
            self.vault.documents.put("page", text, user=user)
            self.ids[user] = [
                self.vault.remember(f"{text} {n}", kind="decision", origin="model", **scope).id
                for n in (1, 2)
            ]
            self.vault.recall("locker word", **scope)
        self.vault.remember("The locker is in the hall.", shared=True, user="cy")
        self.export = "".join(self.vault.export(user="bob"))

    def held(self, *users):
        return [list(self.vault.export(user=user)) for user in users], self.vault.admin.policy()
