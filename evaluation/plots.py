"""The plots of the docs page, by the names of their files."""

from __future__ import annotations

from collections.abc import Callable

from evaluation import measures
from evaluation.aims import LEAST_SPEEDUP, MOST_SLOWDOWN, swept
from evaluation.bars import Panel, draw
from evaluation.measures import Results, where
from evaluation.model import Lengths
from evaluation.schedule import LOADS, SWEPT_FAMILY, Evaluation
from evaluation.strategies import ACCEDE, STRATEGIES
from evaluation.workload import WORKERS, Load


def load_title(load: Load) -> str:
    if load.conflicts:
        return f"{load.conflicts} conflict{'s' * (load.conflicts > 1)} in {WORKERS} jobs"
    return "a look-alike" if load.look_alike else "no conflict"


def by_load(evaluation: Evaluation, title: str, measure: Callable[[Results], float], format: str) -> str:
    values = {
        load: [measure(where(evaluation.grid, strategy=name, load=load)) for name in STRATEGIES]
        for load in LOADS
    }
    longest = max(map(max, values.values()))
    panels = [Panel(load_title(load), values[load], longest, format) for load in LOADS]
    return draw(title, list(STRATEGIES), ACCEDE, panels)


def wrong(evaluation: Evaluation) -> str:
    title = "Cases with a wrong outcome, over all families (fewer is better)"
    return by_load(evaluation, title, lambda results: measures.wrong_cases(results).part, "{}")


def wall(evaluation: Evaluation) -> str:
    return by_load(evaluation, "Mean wall time of a trial (shorter is better)", measures.wall, "{:.1f} s")


def lengths(evaluation: Evaluation) -> str:
    def name(one: Lengths) -> str:
        return f"think {one.think:g}, tests {one.tests:g}"

    times = swept(evaluation)
    slowdowns, speedups = (
        [one.slowdown() for one in times.values()],
        [one.speedup() for one in times.values()],
    )
    panels = [
        Panel(title, values, max(*values, aim), "{:.2f}", aim)
        for title, values, aim in (
            ("accede ÷ no coordination (lower is better)", slowdowns, MOST_SLOWDOWN),
            ("serial ÷ accede (higher is better)", speedups, LEAST_SPEEDUP),
        )
    ]
    title = f"Harmless {SWEPT_FAMILY} work, by the seconds of thinking and of tests"
    return draw(title, list(map(name, times)), name(evaluation.settings.lengths), panels)


PLOTS = {f"evaluation-{make.__name__}.svg": make for make in (wrong, wall, lengths)}
