"""The `aforesaid` command."""

import sys


def main() -> None:
    """Run a command. A hook runs before every prompt, so it goes round the command line."""
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] not in (["--help"], ["-h"]):
        from aforesaid.agents.hook import run

        run(arguments[1:])
    else:
        from aforesaid import cli

        cli.main()


if __name__ == "__main__":
    main()
