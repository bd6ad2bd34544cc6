"""A sheet as people save it, whatever it holds.

`files` opens `text` or a `workbook` as `records`, of which some may be `summaries`. `titles` and `numbers` read cells.
"""
