"""The HTTP application behind `aforesaid serve` and the local server. Start at `app`."""
