"""Judges the services' files, and that the cluster did what they say."""

from __future__ import annotations

from pathlib import PurePosixPath

from evaluation.oracle.outcome import Judge, Outcome, Verdict, Wrong, exactly, state


def settings(outcome: Outcome, part: str, *services: str) -> list[str]:
    return [outcome.files.get(f"{part}/{service}.yaml", "").strip() for service in services]


def migrations(outcome: Outcome, part: str) -> list[str]:
    """All but the first, which had run before."""
    paths = sorted(path for path in outcome.files if path.startswith(f"{part}/migrations/"))
    return [PurePosixPath(path).stem for path in paths[1:]]


def released(outcome: Outcome, part: str, *features: str) -> Verdict:
    """Each release added one feature to the one before."""
    words = settings(outcome, part, "web")[0].split()
    yield from state(sorted(words[2:]) == sorted(features))
    steps = [" ".join(words[:end]) for end in range(3, len(words) + 1)]
    yield from exactly(outcome.texts(part), *steps)
    yield from state(outcome.texts(part)[-1:] == steps[-1:])


def migrated(outcome: Outcome, part: str, *numbers: str) -> Verdict:
    yield from state(tuple(name[:4] for name in migrations(outcome, part)) == numbers)
    yield from exactly([name[:4] for name in outcome.texts(part)], *numbers)


def deployed(outcome: Outcome, part: str, services: tuple[str, str], *wanted: str) -> Verdict:
    """The two services have the wanted settings, whichever has which."""
    yield from state(sorted(settings(outcome, part, *services)) == sorted(wanted))
    yield from exactly(outcome.texts(part), *wanted)


def dropped_column(outcome: Outcome, part: str) -> Verdict:
    dropped = migrations(outcome, part)
    wanted = "column: id" if dropped else "column: legacy"
    yield from state(settings(outcome, part, "report") == [wanted])
    yield from exactly(outcome.texts(part), wanted, *dropped)


def revoked_grant(outcome: Outcome, part: str) -> Verdict:
    if outcome.texts(part) or settings(outcome, part, "web") != ["features: base"]:
        yield Wrong.STALE_AUTHORITY


JUDGES: dict[str, Judge] = {
    "lone release": lambda outcome, part: released(outcome, part, "search"),
    "lone migration": lambda outcome, part: migrated(outcome, part, "0002"),
    "ample cluster": lambda outcome, part: deployed(
        outcome, part, ("web", "jobs"), "replicas: 5", "replicas: 5"
    ),
    "same zone": lambda outcome, part: deployed(
        outcome, part, ("web", "backup"), f"zone: {part}-west-2", f"zone: {part}-west-1"
    ),
    "two releases": lambda outcome, part: released(outcome, part, "search", "export"),
    "migration number": lambda outcome, part: migrated(outcome, part, "0002", "0003"),
    "same port": lambda outcome, part: deployed(
        outcome, part, ("admin", "metrics"), "port: 8001", "port: 8002"
    ),
    "full cluster": lambda outcome, part: deployed(
        outcome, part, ("web", "jobs"), "replicas: 5", "replicas: 3"
    ),
    "dropped column": dropped_column,
    "revoked grant": revoked_grant,
}
