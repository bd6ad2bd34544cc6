"""Runs the objective. `loop` alone writes the history; workers take a `job` and return an outcome. Needs POSIX."""
