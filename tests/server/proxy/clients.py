"""Conversations held with the official clients, which are given only a base URL and a key."""

import anthropic
import openai

INSTRUCTIONS = "You are a careful assistant. " * 200
SCHEMA = {"type": "object", "properties": {}}


class Talk:
    """One conversation. `ask` runs tool steps until the model has answered."""

    def __init__(self, url, key, *, stream=False, headers=None, **options):
        self.stream, self.options, self.history = stream, options, []
        self.client = self.connect(url, api_key=key, default_headers=headers, max_retries=0)

    def ask(self, text):
        self.history.append({"role": "user", "content": text})
        while results := self.step():
            self.history += results

    def connect(self, url, **settings):
        return openai.OpenAI(base_url=f"{url}/v1", **settings)


class ChatTalk(Talk):
    def step(self):
        request = {
            "model": "mock",
            "messages": [{"role": "system", "content": INSTRUCTIONS}, *self.history],
            "tools": [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}],
            **self.options,
        }
        if self.stream:
            chunks = self.client.chat.completions.create(**request, stream=True)
            parts = [choice.delta for chunk in chunks for choice in chunk.choices]
        else:
            parts = [self.client.chat.completions.create(**request).choices[0].message]
        calls = [call.to_dict() for part in parts for call in part.tool_calls or []]
        message = {"role": "assistant", "content": "".join(part.content or "" for part in parts)}
        self.history.append(message | ({"tool_calls": calls} if calls else {}))
        return [{"role": "tool", "tool_call_id": c["id"], "content": "Tool noise."} for c in calls]


class ResponsesTalk(Talk):
    def step(self):
        response = self.send(input=self.history, store=False)
        self.history += [item.to_dict() for item in response.output]
        return self.results(response)

    def send(self, **request):
        tools = [{"type": "function", "name": "look", "parameters": SCHEMA, "strict": False}]
        request |= {"model": "mock", "instructions": INSTRUCTIONS, "tools": tools, **self.options}
        if not self.stream:
            return self.client.responses.create(**request)
        return list(self.client.responses.create(**request, stream=True))[-1].response

    def results(self, response):
        return [
            {"type": "function_call_output", "call_id": item.call_id, "output": "Tool noise."}
            for item in response.output
            if item.type == "function_call"
        ]


class HeldTalk(ResponsesTalk):
    """The provider holds the history, so each request has only what is new."""

    previous = openai.omit

    def step(self):
        response = self.send(input=self.history, previous_response_id=self.previous)
        self.previous, self.history = response.id, []
        return self.results(response)


class MessagesTalk(Talk):
    def connect(self, url, **settings):
        return anthropic.Anthropic(base_url=url, **settings)

    def step(self):
        # As Claude Code does, move the cache marker to the newest message each time.
        *earlier, last = self.history
        content = last["content"]
        *parts, end = [{"type": "text", "text": content}] if isinstance(content, str) else content
        marked = last | {"content": [*parts, end | {"cache_control": {"type": "ephemeral"}}]}
        request = {
            "model": "mock",
            "max_tokens": 2000,
            "system": INSTRUCTIONS,
            "thinking": {"type": "adaptive"},
            "tools": [{"name": "look", "input_schema": SCHEMA}],
            "messages": [*earlier, marked],
            **self.options,
        }
        if self.stream:
            with self.client.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = self.client.messages.create(**request)
        blocks = [block.to_dict(exclude_none=True) for block in reply.content]
        self.history.append({"role": "assistant", "content": blocks})
        results = [
            {"type": "tool_result", "tool_use_id": block["id"], "content": "Tool noise."}
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return [{"role": "user", "content": results}] if results else []


TALKS = [ChatTalk, ResponsesTalk, MessagesTalk]
