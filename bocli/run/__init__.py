"""Runs the objective. `loop` hands each `job` to `workers`, and records its outcome.

A worker's `evaluation` starts the filled `command` as a `process`, which needs POSIX. `reading` finds its metrics.
"""
