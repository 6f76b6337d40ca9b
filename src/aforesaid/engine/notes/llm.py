"""Asks a language model one question, in OpenAI's Chat Completions or Anthropic's Messages API."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.home.settings import Settings
from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError, UnavailableError

_DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_ANTHROPIC_VERSION = "2026-10-21"
_CONNECT_S = 10  # A reply may take minutes, but a wrong address should fail soon.


class NotReachedError(UnavailableError):
    """No connection came about, so the call cost nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """What a model answered, and what that cost."""

    text: str
    stop: str | None
    """Why the answer is not whole, if it is not."""
    input_tokens: int
    output_tokens: int


class LanguageModel:
    """The model that the `llm_` settings name."""

    def __init__(self, settings: Settings) -> None:
        if not settings.llm_model:
            raise InvalidInputError(
                "No language model is set. Set llm_model, and llm_url or llm_key, in "
                f"{settings.home / 'config.toml'}, or as AFORESAID_LLM_MODEL and so on."
            )
        if not settings.llm_url and not settings.llm_key:
            raise InvalidInputError(
                "Set llm_url to a server of your own, such as http://localhost:11434/v1, or "
                "llm_key to use the provider's."
            )
        if not (settings.llm_key.isascii() and settings.llm_key.isprintable()):
            raise InvalidInputError("llm_key holds characters that no key has. Copy it again.")
        self._settings = settings
        self._url = settings.llm_url or _DEFAULT_URLS[settings.llm_api]
        if not locations.is_server(self._url):
            raise InvalidInputError("llm_url must start with http:// or https://.")

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        """Make one call, with no retry, for an answer in the shape of a JSON schema."""
        ask = self._ask_anthropic if self._settings.llm_api == "anthropic" else self._ask_openai
        try:
            return ask(instructions, question, schema)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise UnavailableError(
                f"{mask(self._url)} did not answer in the {self._settings.llm_api} format. "
                "Check llm_url and llm_api."
            ) from error

    def _ask_openai(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama knows no other name.
        hosted = (urlsplit(self._url).hostname or "").endswith((".openai.com", ".azure.com"))
        body: dict[str, Any] = {
            "max_completion_tokens" if hosted else "max_tokens": self._settings.llm_reply_tokens,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": question},
            ],
        }
        if self._settings.llm_schema:
            shape = {"name": "notes", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        key = self._settings.llm_key
        headers = {"authorization": f"Bearer {key}"} if key else {}
        answer = self._post(locations.with_path(self._url, "/chat/completions"), headers, body)
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        stop = "refusal" if choice["message"].get("refusal") else choice.get("finish_reason")
        return Reply(
            text=str(choice["message"].get("content") or ""),
            stop=None if stop in (None, "stop", "eos") else str(stop),
            input_tokens=int(usage.get("prompt_tokens") or 0),
            output_tokens=int(usage.get("completion_tokens") or 0),
        )

    def _ask_anthropic(self, instructions: str, question: str, schema: dict[str, Any]) -> Reply:
        body: dict[str, Any] = {
            "max_tokens": self._settings.llm_reply_tokens,
            "system": instructions,
            "messages": [{"role": "user", "content": question}],
        }
        if self._settings.llm_schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        headers = {"anthropic-version": _ANTHROPIC_VERSION, "x-api-key": self._settings.llm_key}
        url = locations.with_path(self._url, "/v1/messages", replacing="/v1")
        answer = self._post(url, headers, body)
        stop, usage = answer.get("stop_reason"), answer.get("usage") or {}
        return Reply(
            text="".join(part["text"] for part in answer["content"] if part["type"] == "text"),
            stop=None if stop in (None, "end_turn", "stop_sequence") else str(stop),
            input_tokens=int(usage.get("input_tokens") or 0),
            output_tokens=int(usage.get("output_tokens") or 0),
        )

    def _post(self, url: str, headers: dict[str, str], body: dict[str, Any]) -> Any:
        import httpx  # Every vault imports this module, and few ever call a model.

        timeout = httpx.Timeout(self._settings.llm_timeout_s, connect=_CONNECT_S)
        body = {"model": self._settings.llm_model, **body}
        try:
            response = httpx.post(url, headers=headers, json=body, timeout=timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise NotReachedError(f"Cannot reach the model at {mask(url)}: {error}") from error
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise UnavailableError(f"The model at {mask(url)} gave no answer: {cause}.") from error
        if not response.is_success:
            # The body stays out of the message, which is stored: servers echo prompts and keys.
            status = response.status_code
            advice = _ADVICE.get(status, "It will be asked again later.")
            raise UnavailableError(f"The model at {mask(url)} answered {status}. {advice}")
        return json.loads(response.content)


_ADVICE = {
    400: "Check llm_model and its context size; if it takes no JSON schema, turn llm_schema off.",
    401: "Check llm_key.",
    403: "Check llm_key.",
    404: "Check llm_url and llm_model.",
}
