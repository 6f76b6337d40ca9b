import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "cli_docs.py"


def test_the_command_line_reference_is_current():
    script = runpy.run_path(str(SCRIPT))
    assert script["PAGE"].read_text("utf-8") == script["render"](), "Run scripts/cli_docs.py"
