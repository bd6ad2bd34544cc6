"""Points as rows (`domain`), rows as a model's inputs (`features`), and where candidates come from (`region`)."""
