"""What the proxy adds to the time to the first byte, and whether many open streams stall.

    python benchmarks/proxy.py [--messages 10000] [--requests 200] [--streams 200] [--seconds 10]

A real `aforesaid serve` runs in its own process, in front of a mock provider in this one. The
proxy's own delay is the time through it, less the time straight to the provider, less the time of
the same recall in the library. The target is 10 ms.
"""

import argparse
import asyncio
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import aforesaid

CHUNK_EVERY_S = 0.05
SERVICES = [
    "billing",
    "search",
    "checkout",
    "inventory",
    "mailer",
    "gateway",
    "scheduler",
    "ledger",
    "catalogue",
]
MATTERS = [
    "cache",
    "queue",
    "timeout",
    "index",
    "schema",
    "retries",
    "certificate",
    "rollout",
    "quota",
    "backup",
]
STAMP = re.compile(rb'"content": "([\d.]+) "')


def fill(vault, messages):
    chance = random.Random(1)
    for start in range(0, messages, 20):
        said = []
        for _ in range(10):
            subject = f"the {chance.choice(MATTERS)} of the {chance.choice(SERVICES)} service"
            change = f"I set {subject} to profile {chance.randrange(10_000)}"
            reason = f"the {chance.choice(MATTERS)} failed {chance.randrange(99)} times"
            said.append({"role": "user", "content": f"Please look into {subject}."})
            said.append({"role": "assistant", "content": f"{change}, because {reason}."})
        vault.capture(said, session=f"s{start}")


def question(chance):
    return f"Why did we change the {chance.choice(MATTERS)} of {chance.choice(SERVICES)}?"


async def provide(reader, writer):
    """Streams `max_tokens` chunks, each of which holds the time at which it was sent."""

    def send(data):
        event = f"data: {data}\n\n".encode()
        writer.write(b"%x\r\n%s\r\n" % (len(event), event))

    with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
            chunks = json.loads(await reader.readexactly(length))["max_tokens"]
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
            writer.write(b"transfer-encoding: chunked\r\n\r\n")
            for _ in range(chunks):
                send(json.dumps({"choices": [{"delta": {"content": f"{time.monotonic()} "}}]}))
                await asyncio.sleep(CHUNK_EVERY_S)
            send(json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]}))
            send("[DONE]")
            writer.write(b"0\r\n\r\n")
    writer.close()


async def ask(port, key, prompt, *, chunks=1, mode="read"):
    """The seconds to the first chunk, how late each chunk was, and what memory did."""
    messages = [{"role": "user", "content": prompt}]
    body = json.dumps({"messages": messages, "stream": True, "max_tokens": chunks})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nX-Memory-Key: {key}\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    began, first, lags, outcome = time.monotonic(), None, [], ""
    writer.write(
        f"{head}X-Memory-Mode: {mode}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    while (line := await reader.readline()) not in (b"0\r\n", b""):
        if line.startswith(b"HTTP/") and b" 200 " not in line:
            raise RuntimeError(line.decode())
        if line.startswith(b"x-memory-recall:"):
            outcome = line.split()[1].decode()
        for stamp in STAMP.findall(line):
            first = first or time.monotonic() - began
            lags.append(time.monotonic() - float(stamp))
    writer.close()
    if len(lags) != chunks:
        raise RuntimeError(f"Only {len(lags)} of {chunks} chunks came.")
    return first, lags, outcome


@contextmanager
def serving(home, upstream_port):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "aforesaid"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AFORESAID_")}
    environment |= {"AFORESAID_HOME": str(home), "NO_PROXY": "127.0.0.1"}
    key = subprocess.check_output([*command, "key", "create"], env=environment, text=True).strip()
    options = ["--port", str(port), "--openai-upstream", f"http://127.0.0.1:{upstream_port}/v1"]
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen([*command, "serve", *options], env=environment, stderr=log) as server,
    ):
        try:
            while not is_listening(port):
                if server.poll() is not None:
                    sys.exit((home / "server.log").read_text())
                time.sleep(0.1)
            yield port, key
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def report(name, seconds):
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    figures = {"p50": cuts[49], "p95": cuts[94], "max": max(seconds)}
    print(f"{name:36}", *(f"{label} {value * 1000:8.1f} ms" for label, value in figures.items()))


async def first_bytes(vault, direct_port, port, key, requests):
    chance, rows, injected = random.Random(2), [], 0
    for number in range(-20, requests):  # The first ones load the model and fill caches.
        prompt, began = question(chance), time.monotonic()
        vault.recall(prompt)
        recall = time.monotonic() - began
        direct, _, _ = await ask(direct_port, key, prompt)
        proxied, _, outcome = await ask(port, key, prompt)
        if number >= 0:
            rows.append((recall, direct, proxied, proxied - direct - recall))
            injected += outcome == "injected"
    names = "recall in the library", "first byte, direct", "first byte, proxied", "the proxy's own"
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        report(name, column)
    print(f"{injected} of {requests} requests got a block")


async def streams(name, port, key, count, seconds):
    """All are opened within the first half of their length, so all are open together."""
    chance = random.Random(3)

    async def one(number):
        await asyncio.sleep(seconds / 2 * number / count)
        return await ask(
            port, key, question(chance), chunks=int(seconds / CHUNK_EVERY_S), mode="on"
        )

    firsts, lags, outcomes = zip(*await asyncio.gather(*map(one, range(count))), strict=True)
    report(f"{count} streams {name}: first byte", firsts)
    report(f"{count} streams {name}: chunk lag", [lag for each in lags for lag in each])
    return outcomes


async def main(arguments):
    provider = await asyncio.start_server(provide, "127.0.0.1", 0, backlog=1024)
    direct_port = provider.sockets[0].getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as folder,
        aforesaid.open(settings=aforesaid.Settings(home=Path(folder))) as vault,
    ):
        fill(vault, arguments.messages)
        with serving(Path(folder), direct_port) as (port, key):
            await first_bytes(vault, direct_port, port, key, arguments.requests)
            await streams("direct", direct_port, key, arguments.streams, arguments.seconds)
            before = vault.count()
            outcomes = await streams("proxied", port, key, arguments.streams, arguments.seconds)
            print(f"{outcomes.count('injected')} got a block; {vault.count() - before} stored")
    provider.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in (
        ("messages", 10_000),
        ("requests", 200),
        ("streams", 200),
        ("seconds", 10),
    ):
        parser.add_argument(f"--{option}", type=int, default=default)
    asyncio.run(main(parser.parse_args()))
