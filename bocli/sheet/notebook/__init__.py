"""A table of earlier experiments that has no config yet: `columns` reads it, `roles` guesses what each column is, and
`draft` writes the config."""
