"""Aforesaid beside mem0 and MemPalace, on the same messages and the same model file.

    python -m benchmarks.peers.prepare HAYSTACKS.jsonl.xz FOLDER
    python -m benchmarks.peers.measure FOLDER VAULT...

It needs Linux and `micromamba`. The vaults come from `large_vaults`, one for each size prepared.
Every product runs in a process of its own, with a scratch home folder, no telemetry and one thread
for the model. The `with_*` modules say how each is set up, and where that falls short of its best.
"""
