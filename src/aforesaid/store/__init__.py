"""All SQL lives here. Statements are written once; a backend supplies what differs."""
