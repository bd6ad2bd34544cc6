"""Ends a trial that cannot win: by its run time (`capping`), by its steps (`curves`), or between instances (`racing`).

Each rule is plain data, made from the history, so that `Study.progress` and a worker on another machine decide alike.
Each module also says what the search learns from a trial that it has ended.
"""
