"""An invented vault that looks lived in, for the web page's tests and its screenshot."""

import random
from datetime import timedelta
from types import SimpleNamespace

BILLING, SHOP, INFRA = (f"git.example.com/harbour/{name}" for name in ("billing", "shop", "infra"))

QUEUE = [
    "Invoice writes keep timing out when the month-end run starts. Can you find out why?",
    """The timeouts come from **lock contention**. Each worker writes straight to `invoices`, and \
at month end forty of them update the same account rows.

| Approach | p99 write | Timeouts |
| --- | --: | --: |
| Direct writes | 4,800 ms | 312 |
| One queue per account | 95 ms | 0 |

I suggest a queue for each account:

```python
def enqueue(invoice: Invoice) -> None:
    # One consumer per account, so no two writers want the same row.
    queue = queues.for_key(f"account:{invoice.account_id}")
    queue.put(invoice, retries=3)
```

1. Writes for one account stay in order.
2. A failed write is retried without blocking the others.""",
    "Good, go with the queue. From now on, always run the load test before changing a write path.",
    "Done. Invoice writes now go through the queue, and the month-end load test passes.",
]

# Hours ago, source, project, request, answer.
_RECENT = [
    (1, "codex", SHOP, "The checkout button jumps when the delivery estimate loads. Fix the shift.",
     "The estimate had no reserved height. It now has a `min-height`, and the layout shift is 0."),
    (3, "claude-code", BILLING, "Why do credit notes round differently from invoices?",
     "Invoices round half-even, but credit notes used `round()` on floats. Both use `Decimal`."),
    (23, "opencode", INFRA, "Rotate the staging certificates and write down the steps.",
     "Rotated. The steps are in `runbooks/certificates.md`; the new ones last for 90 days."),
    (27, "claude-code", SHOP, "Should the product cache live in Redis or in the process?",
     "In Redis: six servers would each hold a stale copy. I set the cache TTL to 300 seconds."),
    (50, "chatgpt", "chatgpt", "Plan three days in Lisbon for someone who cannot manage hills.",
     "Stay in Baixa, which is flat, and take the riverside tram to Belém on the second day."),
    (75, "codex", BILLING, "Add a dead-letter queue for invoices that fail three times.",
     "Failed invoices now move to the `invoices-dead` queue, and the on-call channel is told."),
]  # fmt: skip
_TASKS = ("Add a test for", "Speed up", "Tidy", "Document", "Find the flaky test in", "Profile")
_THINGS = ("the refund flow", "tax rules", "the image resizer", "the basket", "the deploy script")


def fill(vault, now, *, days=60):
    """Add conversations, notes and injections, and return the memories that tests look for."""
    _past_weeks(vault, now, days)
    for hours, source, project, request, answer in _RECENT:
        said_at = now - timedelta(hours=hours, minutes=hours * 7 % 50)
        _say(vault, [request, answer], f"recent-{hours}", source, project, said_at)
    then = now - timedelta(hours=5, minutes=12)
    talk = _say(vault, QUEUE, "month-end", "claude-code", BILLING, then)

    def note(text, days_ago, **fields):
        said_at = now - timedelta(days=days_ago, hours=4)
        return vault.remember(text, said_at=said_at, **{"source": "claude-code"} | fields)

    direct = note("Workers write invoices directly", 40, kind="decision", project=BILLING)
    decision = note(
        "Invoice writes go through one queue per account",
        0,
        because="Direct writes hit lock contention at month end.",
        supersedes=direct.id,
        cites=[talk[1].id, talk[2].id],
    )
    vault.record_outcome(decision.id, "No timeouts in the load test; p99 fell to 95 ms.")
    note(
        "Keep the product cache in Redis",
        1,
        kind="decision",
        because="Each server would otherwise hold its own stale copy.",
        project=SHOP,
    )
    pinned = note("Never deploy on a Friday afternoon", 20, kind="preference", pinned=True)
    drafted = note(
        "Money must be Decimal everywhere: floats made credit notes round differently",
        0,
        kind="lesson",
        origin="model",
        project=BILLING,
    )

    prompt, ids = "Why do invoice writes go through a queue?", {"session": "why", "turn": "1"}
    hook, labels = vault.through("hook codex"), {"project": BILLING, **ids}
    hook.capture([{"role": "user", "content": prompt}], source="codex", said_at=now, **labels)
    hook.recall(prompt, budget_tokens=400, **labels)
    answer = "Direct writes hit lock contention at month end, so each account has its own queue."
    hook.capture([{"role": "assistant", "content": answer}], source="codex", said_at=now, **labels)
    return SimpleNamespace(
        talk=talk, direct=direct, decision=decision, pinned=pinned, drafted=drafted
    )


def _past_weeks(vault, now, days):
    chance = random.Random(7)
    sources = {"claude-code": 6, "codex": 4, "opencode": 1.5, "chatgpt": 1}
    for ago in range(4, days):
        day = now - timedelta(days=ago)
        for number in range(chance.randint(0, 1) if day.weekday() > 4 else chance.randint(2, 5)):
            [source] = chance.choices(list(sources), list(sources.values()))
            request = f"{chance.choice(_TASKS)} {chance.choice(_THINGS)}."
            texts = [request, "Done, and the tests pass."]
            project = chance.choice((SHOP, INFRA))
            _say(vault, texts, f"past-{ago}-{number}", source, project, day)


def _say(vault, texts, session, source, project, start):
    messages = [
        {
            "role": ("user", "assistant")[at % 2],
            "content": text,
            "said_at": start + timedelta(minutes=at),
        }
        for at, text in enumerate(texts)
    ]
    captured = vault.capture(messages, session=session, source=source, project=project)
    return captured.memories
