"""`stop`."""

import click

from aforesaid.agents.link import control
from aforesaid.cli.output import say


@click.command()
def stop() -> None:
    """Stop the local server. The next prompt starts it again."""
    say("Stopped the local server." if control.stop() else "The local server is not running.")
