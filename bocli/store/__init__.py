"""The history: `journal` keeps `events` in a file, `ledger` replays them, and `dataset` ranks the results."""
