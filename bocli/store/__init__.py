"""The `history`: `journal` keeps `events` in a file, `ledger` replays them, and `dataset` ranks the results.

`definition` and `comparison` tell what still counts under today's config. A merge takes its `sources` apart into
`versions` of trials, for `merging`.
"""
