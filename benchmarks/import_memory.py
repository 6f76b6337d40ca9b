"""Peak memory of `aforesaid import` on a generated ChatGPT export.

    python benchmarks/import_memory.py --megabytes 1024

The export is one line of JSON in a zip. Its text is made of random words with a natural spread of
frequencies, and each turn has a tool step and bookkeeping, as real exports do.
"""

import argparse
import itertools
import json
import os
import random
import resource
import string
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

TURNS = 8
random.seed(0)
WORDS = [
    "".join(random.choices(string.ascii_lowercase, k=random.randint(2, 9))) for _ in range(50_000)
]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
TOOL_OUTPUT = " ".join(WORDS[:2000])


def words(count: int) -> str:
    return " ".join(random.choices(WORDS, cum_weights=WEIGHTS, k=count)) + " 🙂"


def conversation(number: int) -> dict[str, object]:
    steps = [
        step
        for _ in range(TURNS)
        for step in (("user", words(30)), ("tool", TOOL_OUTPUT), ("assistant", words(250)))
    ]
    mapping = {
        f"n{index}": {
            "parent": f"n{index - 1}",
            "message": {
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": 1_700_000_000 + number * 3600 + index,
                "content": {"content_type": "text", "parts": [text]},
                "recipient": "all",
            },
        }
        for index, (role, text) in enumerate(steps)
    }
    return {
        "id": f"c{number}",
        "title": words(4),
        "mapping": mapping,
        "current_node": f"n{len(steps) - 1}",
    }


def write_export(path: Path, size_bytes: int) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        written = number = 0
        while written < size_bytes:
            text = json.dumps(conversation(number), ensure_ascii=False)
            written += file.write(("," if number else "[").encode() + text.encode())
            number += 1
        file.write(b"]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of the JSON, in MiB")
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "export.zip")
        write_export(export, megabytes << 20)
        scratch = {
            "HOME": folder,
            "AFORESAID_HOME": folder,
            "AFORESAID_VAULT": "",
            "AFORESAID_EMBEDDING": "off",
        }
        command = [sys.executable, "-m", "aforesaid", "import", str(export)]
        subprocess.run(command, env=os.environ | scratch, check=True)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        vault_mb = sum(file.stat().st_size for file in Path(folder).glob("vault.db*")) / 1e6
        cpu_s = usage.ru_utime + usage.ru_stime
        print(
            f"{megabytes} MiB: peak {peak_mb:.0f} MB, {cpu_s:.0f} s of CPU, vault {vault_mb:.0f} MB"
        )


if __name__ == "__main__":
    main()
