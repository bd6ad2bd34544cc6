"""The history: `journal` keeps `events` in a file, `ledger` replays them, and `ranking` finds the incumbent."""
