"""A table of earlier experiments that has no config yet.

`columns` reads it, `mixtures` and `roles` guess what each column is, and `draft` writes the config.
"""
