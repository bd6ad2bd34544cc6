"""Spreadsheets as CSV: `writing` makes one, `reading` and `numbers` read one, and `importing` records its rows."""
