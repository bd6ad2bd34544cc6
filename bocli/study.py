"""The Python API, and the only writer of the history. The command line is a thin layer over it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bocli.config import Config, build_config, entry, read_document
from bocli.config.document import Document
from bocli.config.results import Reading, Result, beyond_limits, read_result
from bocli.core.errors import BocliError, Exhausted, counted, hint, listing
from bocli.core.trial import FINISHED, OPEN, REPEATS, Estimate, Trial
from bocli.core.values import Params, quoted
from bocli.store.costs import Allowance
from bocli.store.definition import fingerprint
from bocli.store.events import Stop
from bocli.store.evidence import Gain, gain_of, may_be_coarse_noise
from bocli.store.history import History
from bocli.store.ledger import Ledger
from bocli.store.queue import is_void, waiting
from bocli.store.units import converted

if TYPE_CHECKING:
    from bocli.search import Problem
    from bocli.search.agreement import Agreement
    from bocli.search.beliefs import Beliefs
    from bocli.search.pruning.watch import Watch
    from bocli.store.earlier import Earlier
    from bocli.store.merging import Merged

MAX_BATCH = 10_000

Given = Mapping[str, Any]


class Study:
    """A search, in memory or kept in a history file that several processes can share.

    `remark` is called with each thing that a user should know and that is no error.
    """

    def __init__(self, config: Given | Config, remark: Callable[[str], None] = lambda text: None):
        if isinstance(config, str | PathLike):
            raise BocliError("Study takes a config as a dict. For a file, use Study.load(path).")
        self.config = config if isinstance(config, Config) else build_config(Document(config))
        self.remark = remark
        self._history = History(self.config, remark)
        self._memo: dict[Any, Any] = {}  # Work that depends on the history alone, kept between suggestions.
        self._watches: dict[int, Watch] = {}  # Of the running trials that have told of their progress.

    @classmethod
    def load(
        cls,
        path: str | Path = "bocli.yaml",
        *,
        history: str | Path | None = None,
        seed: int | None = None,
        remark: Callable[[str], None] = lambda text: None,
    ) -> "Study":
        if not isinstance(path, str | PathLike) or not isinstance(history, str | PathLike | None):
            raise BocliError("Study.load takes the names of files. For a config that is a dict, use Study(config).")
        if seed is not None and not (_is_whole(seed) and seed >= 0):
            raise BocliError(f"{quoted(seed)} cannot be a seed. Give a whole number from 0 up.")
        config = build_config(read_document(Path(path)))
        return cls(config.overridden(history, None if seed is None else int(seed)), remark)

    @property
    def ledger(self) -> Ledger:
        """The trials as they stand, with what other processes have written. It is for reading."""
        return self._history.current()

    @property
    def seed(self) -> int:
        return self._history.seed

    # Writing

    def transaction(self) -> AbstractContextManager[Ledger]:
        """All that is recorded inside is saved together or not at all, and no other process writes meanwhile."""
        return self._history.transaction()

    def record(self, trial: Trial) -> Trial:
        """Writes a new trial, or a changed one, as it is. The other calls first check what a user gave."""
        with self.transaction() as ledger:
            old, key = ledger.trials.get(trial.id), self.config.space.key
            if old and trial.origin.round and key(trial.params) != key(old.params):
                self.remark(f"Trial {trial.id} has other values than the point that it was to confirm, so it does not.")
                trial = trial._replace(origin=trial.origin._replace(why="queued", round=""))
            self._history.record(trial)
            return _copy(ledger.trials[trial.id])

    def record_all(self, trials: Iterable[Trial]) -> None:
        with self.transaction():
            for trial in trials:
                self._history.record(trial)

    def record_stop(self, stop: Stop) -> None:
        with self.transaction():
            self._history.record_stop(stop)

    def merge(self, *files: str | Path) -> "Merged":
        """Adds other histories' trials under new ids, and mends this history if it was joined to another."""
        if not all(isinstance(file, str | PathLike) for file in files):
            raise BocliError("Study.merge takes the names of files, each as an argument of its own.")
        return self._history.merge([Path(file) for file in files])

    def hold(self, config: Config, written: str) -> None:
        """For a run: goes by this config, whose file has the command `written`. Puts back what the history loses."""
        self._history.hold(config, written)
        self.config, self._memo = config, {}

    # Asking

    def suggest(self, *, fix: Given | None = None, dry_run: bool = False, remaining: int | None = None) -> Trial:
        """Told how many trials are `remaining`, with this one, it spends the last of them as `bocli run` does."""
        if remaining is not None and not (_is_whole(remaining) and remaining > 0):
            raise BocliError(f"{quoted(remaining)} trials cannot be remaining. Give a whole number from 1 up.")
        with self._history.transaction(keep=not dry_run):
            self.record_all(self.due_repeats(remaining) if remaining else ())
            return self.suggest_batch(1, fix=fix, dry_run=dry_run)[0]

    def suggest_batch(
        self,
        count: int,
        *,
        fix: Given | None = None,
        share: Collection[str] = (),
        dry_run: bool = False,
    ) -> list[Trial]:
        """Records new pending trials; fewer than `count` if the space runs out. Raises Exhausted if there are none.

        `fix` sets some parameters, and those in `share` get one value for the whole batch.
        """
        if not _is_whole(count) or not 1 <= count <= MAX_BATCH:
            raise BocliError(f"A batch cannot hold {quoted(count)} trials. Ask for 1 to {MAX_BATCH:,}.")
        share = list(share) if isinstance(share, Iterable) and not isinstance(share, str) else [share]
        for name in share:
            if not isinstance(name, str) or name not in self.config.space:
                raise BocliError(f"'{name}' is not a parameter. {hint(str(name), self.config.space)}")
        fixed = entry.read_values(self.config, _by_name(fix))
        batch: list[Trial] = []
        with self._suggesting(keep=not dry_run) as ledger:
            for _ in range(count):
                try:
                    trial = self._next_trial(ledger, fixed, share=share, count=count - len(batch))
                except Exhausted as error:
                    if not batch:
                        raise
                    self.remark(f"Only {counted(len(batch), 'point')} remained: {error.reason}.")
                    break
                batch.append(self.record(trial))
                fixed = {name: batch[-1].params[name] for name in share if name in batch[-1].params} | fixed
        return batch

    def start(self, runner: str, clock: Allowance | None = None, keeps_budget: bool = True) -> Trial:
        """A run's next trial. Raises OverBudget if it is not expected to fit in the time or the cost that is left."""
        with self._suggesting() as ledger:
            trial = self._next_trial(ledger, {}, clock=clock)
            if keeps_budget and (clock or self.config.budget.cost):
                from bocli.search.bayes.costs import require_affordable

                require_affordable(replace(self._problem(ledger), clock=clock), trial)
            return self.record(trial._replace(origin=trial.origin._replace(runner=runner)))

    @contextmanager
    def _suggesting(self, keep: bool = True) -> Iterator[Ledger]:
        files = self._files()
        with self._history.transaction(keep) as ledger:
            self._history.note_files(files)
            for void in [trial for trial in ledger.open.values() if is_void(trial, ledger, self.config)]:
                self.discard(void.id, note="ruled out by a change of the config")
            yield ledger

    def _next_trial(self, ledger: Ledger, fixed: Params, **circumstances: Any) -> Trial:
        for trial in self._waiting(ledger):
            if self.config.space.agrees(trial.params, fixed):
                return trial
        from bocli.search import propose

        proposal = propose(replace(self._problem(ledger), fixed=fixed, files=self._earlier(), **circumstances))
        return Trial(ledger.next_id, "pending", proposal.params, {}, origin=proposal.origin)

    def _waiting(self, ledger: Ledger) -> Iterator[Trial]:
        config = self.config
        return waiting(ledger, config, lambda p: not config.candidates or self._problem(ledger).region.allows(p))

    def _files(self) -> dict[str, str]:
        """The `fingerprint` of each file that a suggestion depends on, by its name in the config."""
        sheets = {sheet.name: fingerprint(sheet.content) for sheet in self.config.sheets}
        return sheets | {study.name: study.digest for study in self._earlier()}

    def _earlier(self) -> list["Earlier"]:
        from bocli.store.earlier import read_earlier

        if "learn_from" not in self._memo:
            self._memo["learn_from"] = read_earlier(self.config, self.remark)
        return self._memo["learn_from"]

    def probe(self, params: Given | None = None, *, like: int | None = None, note: str | None = None) -> Trial:
        """Queues a point, which the next suggestion takes first. It has the other values of the trial it is `like`."""
        with self.transaction() as ledger:
            if like is not None:
                changed = entry.read_point(self.config, _by_name(params), self._trial(ledger, like).params)
                params = self.config.space.active(changed)
            return self.record(_noted(Trial(ledger.next_id, "queued", self._point(params), {}), note))

    # Confirming

    def confirm(self, ids: Iterable[int] = (), *, trials: int | None = None) -> list[Trial]:
        """Queues the leaders, or these trials' points, and the defaults, in rounds of so many `trials` in all."""
        from bocli.search.confirmation import MAX_TRIALS, on_request

        if trials is not None and not (_is_whole(trials) and 1 <= trials <= MAX_TRIALS):
            raise BocliError(f"A confirmation cannot have {quoted(trials)} trials. Ask for 1 to {MAX_TRIALS:,}.")
        with self.transaction() as ledger:
            named = [self._trial(ledger, id) for id in (ids if isinstance(ids, Iterable) else [ids])]
            return list(map(self.record, on_request(self._problem(ledger), named, trials)))

    def due_repeats(self, remaining: float, is_ending: bool = False) -> list[Trial]:
        """What to queue now, for the winner to be confirmed in the `remaining` trials, or before the search ends."""
        from bocli.search.confirmation import due

        return [] if self.waiting_repeats else due(self._problem(self.ledger), remaining, is_ending)

    @property
    def waiting_repeats(self) -> list[Trial]:
        """Those that the next suggestions will take."""
        return [trial for trial in self._waiting(self.ledger) if trial.origin.why in REPEATS]

    # Telling

    def progress(self, id: int, value: float, step: float | None = None) -> bool:
        """Tells of a running trial: its metric at a step or, with no step, the seconds so far.

        True says that it cannot win. It is then recorded as pruned, and the caller ends it.
        """
        from bocli.search.pruning.watch import Watch

        if (trial := self._trial(ledger := self.ledger, id)).state == "pruned":
            return True
        if trial.state not in OPEN:
            raise BocliError(f"Trial {id} is already {trial.state}. Tell only of a trial that is running.")
        if not self._watches.setdefault(trial.id, Watch()).is_hopeless(trial, value, step, self.config, ledger):
            return False
        with self.transaction() as ledger:
            if (trial := ledger.trials[trial.id]).state in OPEN:
                self.record(self._watches.pop(trial.id).pruned(trial))
        return True

    def register(
        self, id: int | None, result: Result, *, params: Given | None = None, note: str | None = None
    ) -> Trial:
        """Records a number, or metrics by name. `params` are the values really used; with no id, the whole point."""
        return self.finish(id, "done", result, params=params, note=note)

    def fail(self, id: int | None, *, params: Given | None = None, note: str | None = None) -> Trial:
        return self.finish(id, "failed", {}, params=params, note=note)

    def finish(
        self,
        id: int | None,
        state: str,
        result: Result,
        *,
        params: Given | None = None,
        note: str | None = None,
    ) -> Trial:
        if state not in FINISHED and state != "interrupted":
            raise BocliError(f"A trial cannot end as {quoted(state)}. {hint(str(state), (*FINISHED, 'interrupted'))}")
        with self.transaction() as ledger:
            old = None if id is None else self._trial(ledger, id)
            reading = self._reading(result)
            if old and old.state in (*FINISHED, "discarded") and not (state == "done" and reading.adds_to(old)):
                raise BocliError(
                    f"Trial {id} is already {old.state}. Correct it with `bocli amend {id} NAME=VALUE`, "
                    "or register its parameters without an id to add a replicate."
                )
            if state == "done" and not reading.metrics:
                needed = self.config.objective.needed
                raise BocliError(f"The result lacks {listing(needed)}. Add {entry.wanted(needed)}, or use --failed.")
            trial = reading.onto(old or Trial(ledger.next_id, state, {}, {}))
            trial = trial._replace(state=state, params=self._point(params, old))
            if watch := self._watches.pop(trial.id, None):
                trial = watch.finished(trial)
            return self.record(_noted(trial, note))

    def amend(self, id: int, changes: Given | None = None, *, failed: bool = False, note: str | None = None) -> Trial:
        """Corrects parameters, metrics or the note. A metric makes the trial done, whatever it was."""
        params, result = entry.split_pairs(self.config, {str(k): v for k, v in _by_name(changes).items()})
        if failed and result:
            raise BocliError("A failed trial has no result. Give either --failed or the metrics.")
        if not (params or result or failed or note is not None):
            raise BocliError(f"There is nothing to change. Give NAME=VALUE, --failed or --note: `bocli amend {id} …`.")
        with self.transaction() as ledger:
            old = self._trial(ledger, id)
            state = "failed" if failed else "done" if result else old.state
            trial = self._reading(result).onto(old._replace(metrics={}) if failed else old)
            return self.record(_noted(trial._replace(state=state, params=self._point(params, old)), note))

    def discard(self, id: int, *, note: str | None = None) -> Trial:
        with self.transaction() as ledger:
            if (old := self._trial(ledger, id)).state == "discarded":
                raise BocliError(f"Trial {id} is already discarded. `bocli amend {id} METRIC=VALUE` brings it back.")
            return self.record(_noted(old._replace(state="discarded"), note))

    def keep(self, ids: Iterable[int] | None = None) -> list[Trial]:
        """Makes outdated trials count again, by default all: they compare with those of today's objective."""
        with self.transaction() as ledger:
            trials = ledger.outdated if ids is None else [self._trial(ledger, id) for id in ids]
            return [self._keep(ledger, trial) for trial in trials if trial.outdated]

    def _keep(self, ledger: Ledger, trial: Trial) -> Trial:
        try:
            trial = converted(trial, dict(ledger.units))
        except ValueError as error:
            raise BocliError(f"Trial {trial.id} cannot be kept: {error}. Or name only the other trials.") from None
        return self.record(trial._replace(kept_for=ledger.today["config"]))

    def _reading(self, result: Result) -> Reading:
        reading = read_result(self.config, result)
        for stray in beyond_limits(self.config, reading.metrics):
            self.remark(f"Accepted, though {stray}.")
        return reading

    def _point(self, given: Given | None, old: Trial | None = None) -> Params:
        params = entry.read_point(self.config, _by_name(given), old.params if old else None)
        if not old or params != old.params:
            for stray in entry.strays(self.config, params):
                self.remark(f"Accepted, though {stray}.")
        return params

    def _trial(self, ledger: Ledger, id: int) -> Trial:
        if not _is_whole(id):
            shown = "A trial" if isinstance(id, Trial) else quoted(id)
            raise BocliError(f"{shown} is not an id. Give a whole number, such as `trial.id`.")
        if id not in ledger.trials:
            waiting = ", ".join(str(trial.id) for trial in list(ledger.open.values())[-12:])
            fix = f"Pending: {waiting}." if waiting else "`bocli trials` lists them; `bocli suggest` makes a new one."
            raise BocliError(f"There is no trial {id}. {fix}")
        return ledger.trials[id]

    # Reading

    @property
    def trials(self) -> list[Trial]:
        return [_copy(trial) for trial in self._history.current(mixing=False).trials.values()]

    def trial(self, id: int) -> Trial:
        return _copy(self._trial(self._history.current(mixing=False), id))

    def front(self) -> list[Trial]:
        """The Pareto front, with replicates averaged. With one objective, that is the incumbent alone."""
        return [_copy(trial) for trial in self.ledger.dataset.front()]

    def best(self, *, model: bool = False) -> Trial | None:
        """The incumbent, or with `model` the trial that the model believes best. None before there is one."""
        if len(self.config.objective.goals) > 1:
            raise BocliError(
                "With several objectives no one trial is the best. `bocli best` and `Study.front()` "
                "give the Pareto front, and `bocli predict` the model's view of any point."
            )
        best = self.ledger.dataset.best
        return best and _copy(self.beliefs().pick() if model else best)

    def versus_defaults(self) -> Gain | None:
        """What the incumbent gains over the defaults. None without either, or with several objectives."""
        dataset, objective = self.ledger.dataset, self.config.objective
        if (
            len(objective.goals) > 1
            or not objective.has_goal
            or not (best := dataset.best)
            or not (defaults := dataset.defaults)
        ):
            return None
        gain = gain_of(best, defaults, metric := next(iter(objective.goals)), dataset, objective)
        if gain.basis == "exact" and may_be_coarse_noise(metric, dataset) and self.beliefs().finds_no_pattern(metric):
            return Gain(gain.gain, "single")
        return gain

    def predict(self, params: Given) -> dict[str, Estimate]:
        """For each objective and required metric, the mean and the 90% interval of a new result at this point."""
        return self.beliefs().predict(entry.read_point(self.config, _by_name(params)))

    def beliefs(self) -> "Beliefs":
        from bocli.search.beliefs import Beliefs

        return Beliefs(self._problem(self.ledger))

    def agreements(self) -> list["Agreement"]:
        """How well each earlier study that guides the search has predicted the results so far."""
        ledger, files = self.ledger, self._earlier()
        if self.config.learn_from:
            self._history.note_files(self._files())
        if not self.config.can_learn or not (files or ledger.outdated):
            return []
        from bocli.search.agreement import agreements

        return agreements(replace(self._problem(ledger), files=files))

    def sheets(self) -> list[tuple[str, str]]:
        """Each key of the config that names features or candidates, and what the search uses of its sheet."""
        return self._problem(self.ledger).read_sheets()

    def _problem(self, ledger: Ledger) -> "Problem":
        from bocli.search import Problem

        return Problem(self.config, ledger, self.seed, {}, self._memo, remark=self.remark)


def _is_whole(number: object) -> bool:
    return type(number) is int or (isinstance(number, Integral) and not isinstance(number, bool))


def _by_name(given: Given | None) -> Given:
    if given is None:
        return {}
    if hasattr(given, "items"):  # A row of a data frame will do.
        return given
    raise BocliError(f"Values go by name, and {quoted(given)} has none. Give a dict such as {{'x': 0.5}}.")


def _noted(trial: Trial, note: str | None) -> Trial:
    return trial if note is None else trial._replace(note=str(note))


def _copy(trial: Trial) -> Trial:
    """So that a caller who changes a dict does not change the study."""
    return trial._replace(params=dict(trial.params), metrics=dict(trial.metrics))
