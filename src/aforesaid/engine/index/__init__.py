"""What is derived from text so that it can be found: passages, terms, traits and vectors."""
