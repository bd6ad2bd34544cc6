"""Spreadsheets as CSV: `writing` makes one, `reading` reads one, and `importing` records its `rows`.

`ids` checks the rows that name a trial. For the others, `marks` finds the known ones and `versions` corrections.
"""
