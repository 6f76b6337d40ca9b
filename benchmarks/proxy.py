"""What the proxy adds to the time to the first byte, and whether many open streams stall.

    python -m benchmarks.proxy HAYSTACKS.jsonl.xz [--vault FILE | --messages 2000] [--streams 200]
    python -m benchmarks.proxy HAYSTACKS.jsonl.xz --vault FILE --workers 2 --overload 2

A real `aforesaid serve`, a mock provider and this client each have a process. The vault is a copy
of one from `large_vaults`, or is filled from the haystacks, and the prompts are their questions.
The proxy's own delay is the time through it, less the time straight to the provider, less the time
of the same recall in the library. The target is 10 ms.

With --overload, it finds how many prompts a second the server can recall for, sends that many times
as many, and counts what was shed and whether every turn was stored.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path

import httpx

import aforesaid
from benchmarks.large_vaults import PROJECT, fill, questions

CHUNK_EVERY_S = 0.05
WARM_UP = 20
SESSIONS = (f"stream-{number}" for number in count())
STAMP = re.compile(rb'"created": ([\d.]+),')
OUTCOME = re.compile(rb"x-memory-recall: (\S+)\r")
END = b"\r\n0\r\n\r\n"


@dataclass(frozen=True)
class Site:
    port: int
    key: str = ""

    def processor_s(self) -> float:
        """The processor time that the server has used so far."""
        url = f"http://127.0.0.1:{self.port}/metrics"
        metrics = httpx.get(url, headers={"X-Memory-Key": self.key}, timeout=60, trust_env=False)
        found = re.search(r"(?m)^process_cpu_seconds_total (\S+)", metrics.text)
        return float(found[1]) if found else float("nan")


@dataclass
class Stream:
    began: float
    chunks: list[tuple[float, float]] = field(default_factory=list)
    """When each was sent, and when it came."""
    ended: float = 0.0
    outcome: str = ""

    @property
    def first_byte_s(self) -> float:
        return self.chunks[0][1] - self.began


def provide(listener: socket.socket) -> None:
    """Stream `max_tokens` words of each prompt, each with the time at which it was sent."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(data: str) -> None:
            event = f"data: {data}\n\n".encode()
            writer.write(b"%x\r\n%s\r\n" % (len(event), event))

        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
                body = json.loads(await reader.readexactly(length))
                words = cycle(re.findall(r"\w+", json.dumps(body["messages"])))
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
                writer.write(b"transfer-encoding: chunked\r\n\r\n")
                for word in islice(words, body["max_tokens"]):
                    choices = f'[{{"delta": {{"content": "{word} "}}}}]'
                    send(f'{{"created": {time.monotonic():.4f}, "choices": {choices}}}')
                    await asyncio.sleep(CHUNK_EVERY_S)
                send(json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]}))
                send("[DONE]")
                writer.write(b"0\r\n\r\n")
        writer.close()

    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(serve())


@contextmanager
def providing() -> Iterator[Site]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(target=provide, args=(listener,))
        process.start()
        try:
            yield Site(listener.getsockname()[1])
        finally:
            process.terminate()


@contextmanager
def serving(home: Path, provider: Site, workers: int) -> Iterator[Site]:
    command, log = [sys.executable, "-m", "aforesaid"], home / "server.log"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AFORESAID_")}
    environment |= {"AFORESAID_HOME": str(home), "NO_PROXY": "127.0.0.1"}
    key = subprocess.check_output([*command, "key", "create"], env=environment, text=True).strip()
    options = ["--port", "0", "--openai-upstream", f"http://127.0.0.1:{provider.port}/v1"]
    options += ["--workers", str(workers), "--rate-limit", "1000000"]
    with (
        log.open("w") as file,
        subprocess.Popen([*command, "serve", *options], env=environment, stderr=file) as server,
    ):
        try:
            while len(ports := re.findall(r'"http://127.0.0.1:(\d+)"', log.read_text())) < workers:
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield Site(int(ports[0]), key)
        finally:
            server.terminate()


async def ask(site: Site, prompt: str, *, chunks: int = 1, mode: str = "read") -> Stream:
    messages = [{"role": "user", "content": prompt}]
    body = json.dumps({"messages": messages, "stream": True, "max_tokens": chunks})
    head = [
        "POST /v1/chat/completions HTTP/1.1",
        "Host: localhost",
        f"X-Memory-Key: {site.key}",
        f"X-Memory-Mode: {mode}",
        f"X-Memory-Project: {PROJECT}",
        f"X-Session-ID: {next(SESSIONS)}",
        f"Content-Length: {len(body)}",
    ]
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    stream, unread = Stream(time.monotonic()), b""
    writer.write("\r\n".join([*head, "", body]).encode())
    if b" 200 " not in (answer := await reader.readuntil(b"\r\n\r\n")):
        raise RuntimeError(answer.decode())
    stream.outcome = b"".join(OUTCOME.findall(answer)).decode()
    while not unread.endswith(END) and (data := await reader.read(1 << 16)):
        stream.ended = time.monotonic()
        events, _, unread = (unread + data).rpartition(b"\n\n")
        stream.chunks += [(float(sent), stream.ended) for sent in STAMP.findall(events)]
    writer.close()
    if len(stream.chunks) != chunks:
        raise RuntimeError(f"Only {len(stream.chunks)} of {chunks} chunks came.")
    return stream


def report(name: str, seconds: Sequence[float]) -> None:
    if len(seconds) < 2:
        return
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    figures = {"p50": cuts[49], "p95": cuts[94], "max": max(seconds)}
    print(f"  {name:30}", *(f"{label} {s * 1000:7.1f} ms" for label, s in figures.items()))


def report_outcomes(streams: Sequence[Stream]) -> None:
    outcomes = Counter(stream.outcome for stream in streams)
    print(f"  {outcomes['injected']} of {len(streams)} prompts got a block: {dict(outcomes)}")


async def one_at_a_time(
    vault: aforesaid.Vault, provider: Site, proxy: Site, prompts: list[str]
) -> None:
    rows, streams = [], []
    for prompt in prompts:
        began = time.monotonic()
        vault.recall(prompt, project=PROJECT)
        recall = time.monotonic() - began
        direct = (await ask(provider, prompt)).first_byte_s
        streams.append(await ask(proxy, prompt))
        proxied = streams[-1].first_byte_s
        rows.append((recall, direct, proxied, proxied - direct - recall))
    print("One request at a time")
    names = "recall in the library", "first byte, direct", "first byte, proxied", "the proxy's own"
    for name, column in zip(names, zip(*rows[WARM_UP:], strict=True), strict=True):
        report(name, column)
    report_outcomes(streams[WARM_UP:])


async def burst(site: Site, prompts: list[str], seconds: float, mode: str) -> list[Stream]:
    """All are opened within the first half of their length, so all are open together."""

    async def one(number: int, prompt: str) -> Stream:
        await asyncio.sleep(seconds / 2 * number / len(prompts))
        return await ask(site, prompt, chunks=int(seconds / CHUNK_EVERY_S), mode=mode)

    streams = await asyncio.gather(*(one(*pair) for pair in enumerate(prompts)))
    all_open = max(stream.chunks[0][1] for stream in streams)
    later = [chunk for stream in streams for chunk in stream.chunks[1:]]
    report("first byte", [stream.first_byte_s for stream in streams])
    report("chunk lag while others open", [came - sent for sent, came in later if sent < all_open])
    report("chunk lag after that", [came - sent for sent, came in later if sent >= all_open])
    report("last chunk to the end", [stream.ended - stream.chunks[-1][1] for stream in streams])
    return streams


async def bursts(
    vault: aforesaid.Vault, provider: Site, proxy: Site, prompts: list[str], seconds: float
) -> None:
    print(f"{len(prompts)} streams straight to the provider")
    await burst(provider, prompts, seconds, "off")
    for mode in ("off", "on"):
        print(f"{len(prompts)} streams through the proxy, with memory {mode}")
        held, used_s = vault.count(kind="message"), proxy.processor_s()
        report_outcomes(await burst(proxy, prompts, seconds, mode))
        stored, used_s = vault.count(kind="message") - held, proxy.processor_s() - used_s
        print(f"  {stored} messages stored; the server used {used_s:.1f} s of processor time")


async def capacity(proxy: Site, prompts: Iterator[str], seconds: float, clients: int) -> float:
    """Recalls a second, for clients that each wait for one reply before they ask again."""
    began, outcomes = time.monotonic(), Counter[str]()

    async def client() -> None:
        while time.monotonic() < began + seconds:
            stream = await ask(proxy, next(prompts), chunks=0)
            outcomes[stream.outcome] += 1

    await asyncio.gather(*(client() for _ in range(clients)))
    return (outcomes["injected"] + outcomes["none"]) / (time.monotonic() - began)


async def overload(
    vault: aforesaid.Vault, proxy: Site, prompts: Iterator[str], args: argparse.Namespace
) -> None:
    await capacity(proxy, prompts, args.seconds / 2, 4 * args.workers)  # Warms each worker up.
    most = await capacity(proxy, prompts, args.seconds, 4 * args.workers)
    rate, held = most * args.overload, vault.count(role="user")
    print(f"{args.workers} worker(s) recall {most:.1f} times a second. At {rate:.1f} prompts:")

    async def one(number: int) -> Stream:
        await asyncio.sleep(number / rate)
        return await ask(proxy, next(prompts), mode="on")

    streams = await asyncio.gather(*map(one, range(int(rate * args.seconds))))
    for outcome in sorted({stream.outcome for stream in streams}):
        waits = [stream.first_byte_s for stream in streams if stream.outcome == outcome]
        report(f"first byte, {outcome}", waits)
    report_outcomes(streams)
    due = time.monotonic() + 60  # A capture that is late goes on after its reply.
    while (stored := vault.count(role="user") - held) < len(streams) and time.monotonic() < due:
        await asyncio.sleep(0.5)
    print(f"  {stored} of {len(streams)} turns were stored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("--vault", type=Path, help="a file from large_vaults, which is copied")
    parser.add_argument("--messages", type=int, default=2000, help="for a new vault")
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=10, help="the length of each stream")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--overload", type=float, metavar="TIMES", help="of the capacity")
    args = parser.parse_args()
    prompts = cycle(questions(args.haystacks))
    singly, together = (list(islice(prompts, n)) for n in (WARM_UP + args.requests, args.streams))
    with (
        providing() as provider,
        tempfile.TemporaryDirectory() as home,
        aforesaid.open(settings=aforesaid.Settings(home=Path(home))) as vault,
    ):
        if args.vault:
            vault.admin.restore(args.vault)
        else:
            fill(vault, args.haystacks, args.messages, users=1)
        print(f"{vault.count():,} messages")
        with serving(Path(home), provider, args.workers) as proxy:
            if not args.overload:
                asyncio.run(one_at_a_time(vault, provider, proxy, singly))
            # The server is the only process that should embed what the streams store.
            vault.close()
            settings = aforesaid.Settings(home=Path(home), embedding="off")
            with aforesaid.open(settings=settings) as counted:
                if args.overload:
                    asyncio.run(overload(counted, proxy, prompts, args))
                else:
                    asyncio.run(bursts(counted, provider, proxy, together, args.seconds))


if __name__ == "__main__":
    main()
