"""The work trace: keeping what an agent did, and bringing it back when it matters."""
