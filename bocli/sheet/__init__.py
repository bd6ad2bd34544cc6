"""Sheets of trials: `writing` and `saving` make one, and `importing` records the `rows` that `config.sheets` has read.

`ids` checks the rows that name a trial. For the others, `marks` finds the known ones and `versions` corrections.
"""
