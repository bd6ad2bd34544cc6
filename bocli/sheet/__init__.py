"""Spreadsheets as CSV: `writing` makes one, `reading` finds the rows in one, and `importing` records them."""
