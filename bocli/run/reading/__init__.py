"""Reads `metrics` from a command's `output` or its `result_file`.

`mentions` finds one by its name, judging the `phrases` around it, and `pattern` by the user's. Both give a `quantity`.
"""
