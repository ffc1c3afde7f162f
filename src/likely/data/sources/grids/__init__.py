"""Tables that a person laid out: text files and sheets."""
