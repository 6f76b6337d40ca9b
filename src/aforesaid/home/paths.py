"""Where our files live. Hooks import this on every prompt, so it stays light."""

import os


def home() -> str:
    """The folder that holds all that we write, apart from the model cache."""
    if chosen := os.environ.get("AFORESAID_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    return os.path.join(os.path.expanduser("~"), ".aforesaid")
