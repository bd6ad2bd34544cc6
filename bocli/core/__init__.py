"""The words that every layer shares: values, errors, the space, conditions, the objective and a trial."""
