"""Ends a trial that cannot win: by its run time (`capping`), by its steps (`curves`), or between instances (`racing`).

Each rule is plain data, made from the history, so that `Study.progress` and a worker on another machine decide alike.
`curves` and `racing` also estimate what a trial that they have ended would have given. A capped one is a bound.
"""
