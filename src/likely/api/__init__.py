"""The calls that choose among models: `fit`, `load`, `rank`, `compare` and `match`."""
