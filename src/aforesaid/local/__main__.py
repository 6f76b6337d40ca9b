"""Run the local server."""

from aforesaid.server.local.start import main

main()
