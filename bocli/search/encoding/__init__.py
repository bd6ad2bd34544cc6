"""Points as rows (`domain`), and the rows that the constraints allow (`region`)."""
