"""Fills the command: `template` puts values into its `words`; `arguments` and `formulas` keep its meaning."""
