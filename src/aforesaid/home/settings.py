"""This machine's settings: `config.toml` in the home folder, overridden by the environment."""

import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from aforesaid.home import paths
from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError

_SWITCHES = dict.fromkeys(("1", "true", "on", "yes"), True) | dict.fromkeys(
    ("0", "false", "off", "no"), False
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """Each field is a key of `config.toml` and the variable `AFORESAID_<FIELD>`."""

    home: Path = field(default_factory=lambda: Path(paths.home()))
    vault: str = ""
    """The default vault's path or URL; empty for `vault.db` in the home folder."""
    key: str = field(default="", repr=False)
    """The key of a remote vault, or of the server to sync with."""
    sync: str = ""
    """Another vault's path or URL, with which the local server syncs in the background."""
    model: str = "default"
    """The embedding model of a new vault: a name, a local folder or an endpoint."""
    embedding_key: str = field(default="", repr=False)
    """The API key of an embeddings endpoint."""
    embedding: Literal["inline", "background", "off"] = "inline"
    """When to embed: `inline` before a write returns, in the `background`, or `off`."""
    budget_tokens: int = 1000
    """The ceiling on an injected block."""
    recall_timeout_s: float = 3
    """How long the proxy and the framework adapters wait before going on without memory."""
    brief: bool = True
    """Whether a session's first prompt is told where the project left off."""
    notice: bool = True
    """Whether a coding agent shows you one line when it is given memory."""
    trace: bool = True
    """Whether each turn's branch, files, commands and errors are kept, and recalled mid-turn."""
    excluded_folders: tuple[str, ...] = ()
    """Folders in which hooks and importers capture nothing."""
    idle_exit_s: float = 1800
    """How long the local server stays once it has nothing to do."""
    distill: bool = False
    """Whether a language model draws notes from new messages in the background."""
    distill_days: int = 7
    """Messages said longer ago than this are never sent to it."""
    llm_model: str = ""
    """The language model for distillation and reflection; empty for none."""
    llm_api: Literal["openai", "anthropic"] = "openai"
    """The format that it speaks."""
    llm_url: str = ""
    """Its base URL; empty for the provider's own."""
    llm_key: str = field(default="", repr=False)
    """Its API key, if it needs one."""
    llm_daily_calls: int = 100
    """The most calls that one vault makes to it in a day, in UTC."""
    llm_reply_tokens: int = 2000
    """The ceiling on each of its replies, thinking included."""
    llm_timeout_s: int = 240
    """How long to wait for a reply."""
    llm_schema: bool = True
    """Whether to send the reply's JSON schema, which some servers refuse."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "home", Path(self.home).expanduser())  # It may come as text.

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the file, then the environment, then `overrides`; the last one wins.

        Args:
            **overrides: Settings by name, and `home` for another home folder.
        """
        home = Path(overrides.pop("home", None) or paths.home()).expanduser()
        file = home / "config.toml"
        values = {name: cls.parse(name, raw, str(file)) for name, raw in _read(file).items()}
        for setting in fields(cls):
            variable = f"AFORESAID_{setting.name.upper()}"
            if setting.name != "home" and (raw := os.environ.get(variable)):
                values[setting.name] = cls.parse(setting.name, raw, variable)
        return cls(**(values | overrides), home=home)

    @classmethod
    def parse(cls, name: str, raw: object, where: str) -> Any:
        """Check one value, given as TOML or as text, and convert it to the setting's type.

        Args:
            name: The setting.
            raw: The value.
            where: Where it came from, for the error's message.
        """
        types = {setting.name: setting.type for setting in fields(cls) if setting.name != "home"}
        if name not in types:
            known = ", ".join(types)
            raise InvalidInputError(f"{where}: there is no setting {name!r}. Known: {known}.")
        try:
            return _convert(raw, types[name])
        except (KeyError, TypeError, ValueError):
            advice = f"Give {_described(types[name])}."
            raise InvalidInputError(f"{where}: {raw!r} is not a valid {name}. {advice}") from None

    def save(self, name: str, value: object) -> None:
        """Write one setting to `config.toml`, keeping the rest of the file as it is.

        Args:
            name: The setting.
            value: Its new value, checked as by `parse`.
        """
        import tomlkit

        from aforesaid.home import staging

        file = self.home / "config.toml"
        value = self.parse(name, value, str(file))
        _read(file)
        document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
        document[name] = list(value) if isinstance(value, tuple) else value
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        staging.write(file.resolve(), tomlkit.dumps(document).encode())

    def key_for(self, location: str) -> str:
        """The key to offer a server. One that is set for one server never goes to another.

        Args:
            location: The server's URL.
        """
        is_for_sync = locations.is_server(self.sync) and not locations.is_server(self.vault)
        server = self.sync if is_for_sync else self.vault
        return self.key if server.rstrip("/") in ("", location.rstrip("/")) else ""

    @property
    def location(self) -> str:
        """The path or URL of the default vault."""
        return self.vault or str(self.home / "vault.db")


def _read(file: Path) -> dict[str, object]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read the settings in {file}: {error}") from error


def _described(wanted: Any) -> str:
    if get_origin(wanted) is Literal:
        return f"one of {', '.join(get_args(wanted))}"
    return {
        bool: "true or false",
        int: "a whole number, 0 or more",
        float: "a number, 0 or more",
        str: "text in quotes",
        tuple: "a list of texts in quotes",
    }[get_origin(wanted) or wanted]


def _convert(raw: Any, wanted: Any) -> Any:
    if wanted is bool:
        return _SWITCHES[str(raw).lower()]
    if get_origin(wanted) is Literal:
        return {choice: choice for choice in get_args(wanted)}[raw]
    if get_origin(wanted) is tuple:
        items = raw.split(os.pathsep) if isinstance(raw, str) else raw
        return tuple(_convert(item, str) for item in items)
    if wanted is str:
        if not isinstance(raw, str):
            raise TypeError
        return raw
    number = wanted(str(raw))
    if not 0 <= number < float("inf"):
        raise ValueError
    return number
