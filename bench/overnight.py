"""Times a claim beside claim-plane's, a commit with and without the guards, and `item list`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path

import harness
from harness import World, milliseconds, seconds

CLAIM_PLANE = "claim-plane==0.37.*"


def items(count: int) -> dict[str, str]:
    text = "# Item {}\n\n**Status:** open\n\nMake it so.\n"
    return {f"docs/open/item-{number}.md": text.format(number) for number in range(count)}


def claims(world: World) -> None:
    shop = world.repository("claims", items(100))
    plane = harness.peer(CLAIM_PLANE) / "claim-plane"
    world.run(shop, "accede", "init")
    world.run(shop, plane, "init")
    names = (f"item-{number}" for number in itertools.count())
    times = harness.side_by_side(
        21,
        {
            "accede": lambda: seconds(
                lambda: world.run(shop, "accede", "item", "claim", next(names), ACCEDE_AGENT="ana")
            ),
            "plane": lambda: seconds(lambda: world.run(shop, plane, "claim", "--owner", "ana", next(names))),
        },
    )
    row = [
        *map(milliseconds, times.values()),
        f"{times['plane'] / times['accede']:.1f}",
    ]
    harness.table(["`accede item claim`", "`claim-plane claim`", "times as fast"], [row])


def commits(world: World) -> None:
    shop = world.repository("django", {"accede.toml": "[review]\nrequired = 0\n"}, harness.large_tree())
    world.run(shop, "accede", "init")
    world.run(shop, "accede", "start", "ana", ACCEDE_AGENT="ana")
    tree, numbers = world.top / "django.work/ana", itertools.count()

    def commit(*options: str, **variables: str) -> Callable[[], float]:
        def trial() -> float:
            (tree / "README.rst").write_text(str(next(numbers)))
            world.run(tree, "git", "add", "README.rst")
            return seconds(
                lambda: world.run(tree, "git", *options, "commit", "-qm", "x", check=True, **variables)
            )

        return trial

    trials = {
        "no guards": commit("-c", "core.hooksPath=/dev/null"),
        "a person": commit(),
        "an agent": commit(ACCEDE_AGENT="ana"),
    }
    rows = []
    for place in ("`.git/hooks`", "beside `core.hooksPath`"):
        times = harness.side_by_side(41, trials)
        plain = times.pop("no guards")
        rows.append(
            [
                place,
                milliseconds(plain),
                *(f"{time / plain - 1:+.0%}" for time in times.values()),
            ]
        )
        world.run(shop, "git", "config", "core.hooksPath", ".githooks")
        world.run(shop, "accede", "guards", "install")
    harness.table(["guards in", "`git commit` with no guards", "a person", "an agent"], rows)


def add_branches(world: World, shop: Path, count: int) -> None:
    """Each branch has one commit of code, and one that finishes an item."""
    commit = "commit refs/heads/work-{}\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n"
    stream = "".join(
        f"{commit.format(number)}from refs/heads/main\nM 644 inline code-{number}\ndata 0\n\n"
        f"{commit.format(number)}D docs/open/item-{number}.md\n\n"
        for number in range(count)
    )
    (world.top / "stream").write_text(stream)
    world.run(shop, "sh", "-c", "git fast-import --quiet < ../stream && git gc --quiet")


def listing(world: World, count: int) -> list[str]:
    shop = world.repository(f"items-{count}", items(count))
    add_branches(world, shop, count // 10)

    def check() -> None:
        if world.run(shop, "accede", "item", "list").count("finished on") != count // 10:
            raise SystemExit("the listing missed a branch")

    first = seconds(check)
    times = harness.side_by_side(5, {"list": lambda: seconds(check)})
    return [f"{count:,}", f"{count // 10:,}", milliseconds(times["list"]), milliseconds(first)]


def main() -> None:
    with harness.world() as world:
        claims(world)
        commits(world)
        harness.table(
            ["items", "branches", "`item list`", "the first time"],
            [listing(world, count) for count in (1_000, 10_000)],
        )


if __name__ == "__main__":
    main()
