import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "install.py"


def test_asking_the_installer_for_help_installs_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, SCRIPT, "--help"], env={"HOME": str(tmp_path)}, capture_output=True
    )
    assert done.returncode == 0
    assert b"--yes" in done.stdout
    assert not list(tmp_path.iterdir())
