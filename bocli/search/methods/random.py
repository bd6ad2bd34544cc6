"""Independent uniform draws."""

from bocli.search.problem import Problem, Proposal

DRAWS = (1, 100, 3000)  # More are drawn only if the fewer held no new, allowed point.


def propose(problem: Problem) -> Proposal | None:
    if library := problem.library:
        return problem.first_new(library.sample(problem.rng, 1), "random")
    region = problem.region
    for count in DRAWS[bool(region.rules) :]:
        rows = problem.domain.sample(problem.rng, count)
        moved, inside = region.move(rows)
        # Moved points gather on the region's edge, so those that were inside from the start come first.
        order = (abs(moved - rows) > 0)[inside].any(axis=1).argsort(kind="stable")
        if proposal := problem.first_new(moved[inside][order], "random"):
            return proposal
    return None
