"""The products as they are compared, and how to run a task in one's own environment."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.peers.job import Folder

_QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True)
class Setup:
    name: str
    product: str
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, folder: Folder, task: str, store: Path, **options: object) -> dict:
        """Do one of the tasks of `worker` in a new process, and return its figures."""
        is_ours = self.product == "aforesaid"
        python = sys.executable if is_ours else folder.environment(self.product) / "bin/python"
        with tempfile.TemporaryDirectory() as home:
            report = Path(home, "report.json")
            order = {
                "product": self.product,
                "folder": str(folder.root),
                "task": task,
                "store": str(store),
                "options": options,
                "report": str(report),
                "started_at": time.time(),
            }
            done = subprocess.run(
                [python, "-m", "benchmarks.peers.worker", json.dumps(order)],
                cwd=Path(__file__).parents[2],
                env={"HOME": home, "PATH": os.defpath, **_QUIET, **self.variables},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            if done.returncode:
                sys.exit(
                    f"{self.name} failed to {task} ({done.returncode}):\n{done.stderr[-4000:]}"
                )
            return json.loads(report.read_text())


OURS = Setup("aforesaid", "aforesaid", {"HF_HUB_CACHE": HF_HUB_CACHE})
PEERS = {
    setup.name: setup
    for setup in (
        Setup("mempalace", "mempalace", {"MEMPALACE_BACKEND": "chroma"}),
        Setup("mempalace-exact", "mempalace", {"MEMPALACE_BACKEND": "sqlite_exact"}),
        Setup("mem0", "mem0"),
    )
}
