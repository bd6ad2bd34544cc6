"""What a study has found: `summary` is plain data, and the other files are its views."""
