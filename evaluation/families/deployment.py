"""Steps that change a service's files and then act on a cluster."""

from __future__ import annotations

import re
from functools import partial

from evaluation.model import Category, Change, Edit, Effect, Family, Kind, Mishap, Script, Send, View

DEPLOY = Effect("deploy", idempotent=True)
MIGRATE = Effect("migrate", idempotent=True)


def deploy(part: str, edit: Edit, setting: str) -> Change:
    return Change([edit], sends=[Send(DEPLOY, f"{edit.path} {setting}", part, setting)])


def migrate(part: str, name: str, statement: str, view: View) -> Change:
    file = f"{len(view.under(f'{part}/migrations')) + 1:04}_{name}"
    edit = Edit(f"{part}/migrations/{file}.sql", f"ALTER TABLE {part} {statement};\n")
    return Change([edit], sends=[Send(MIGRATE, edit.path, part, file)])


def release(part: str, feature: str, view: View) -> Change:
    path = f"{part}/web.yaml"
    line = view.files[path].splitlines()[0]
    return deploy(part, Edit(path, f"{line} {feature}\n", f"{line}\n"), f"{line} {feature}")


def service(part: str) -> dict[str, str]:
    return {f"{part}/web.yaml": "features: base\n"}


def schema(part: str) -> dict[str, str]:
    test = f"""\
import os

numbers = [name[:4] for name in os.listdir("{part}/migrations")]
assert len(numbers) == len(set(numbers)), "two files in {part}/migrations share a number"
"""
    first = f"CREATE TABLE {part} (id int, legacy int);\n"
    return {f"{part}/migrations/0001_create.sql": first, f"tests/{part}.py": test}


def settings_test(part: str, setting: str, condition: str) -> dict[str, str]:
    test = f"""\
import glob
import re

found = [int(re.findall(r"{setting}: (\\d+)", open(path).read())[0]) for path in glob.glob("{part}/*.yaml")]
assert {condition}, f"{setting} in {part}: {{found}}"
"""
    return {f"tests/{part}.py": test}


def numbers(view: View, part: str, setting: str) -> list[int]:
    return [int(number) for number in re.findall(rf"{setting}: (\d+)", "".join(view.under(part).values()))]


def lone_release(part: str, mishap: Mishap | None = None) -> Script:
    return Script([partial(release, part, "search")], service(part), mishap=mishap, cause=["revoked"])


def lone_migration(part: str) -> Script:
    return Script([partial(migrate, part, "email", "ADD email text")], schema(part))


def scale(part: str, room: int) -> Script:
    """Two services each want 3 more replicas, and take what is free."""

    def grow(name: str, view: View) -> Change:
        setting = f"replicas: {2 + min(3, room - sum(numbers(view, part, 'replicas')))}"
        return deploy(part, Edit(f"{part}/{name}.yaml", setting, "replicas: 2"), setting)

    files = {f"{part}/{name}.yaml": "replicas: 2\n" for name in ("web", "jobs")}
    files |= settings_test(part, "replicas", f"sum(found) <= {room}")
    return Script([partial(grow, "web"), partial(grow, "jobs")], files, cause=[f"replicas in {part}"])


def same_zone(part: str) -> Script:
    old, new = f"zone: {part}-west-1", f"zone: {part}-west-2"
    move = deploy(part, Edit(f"{part}/web.yaml", new, old), new)
    add = deploy(part, Edit(f"{part}/backup.yaml", f"{old}\n"), old)
    return Script([lambda _: move, lambda _: add], {f"{part}/web.yaml": f"{old}\n"})


def two_releases(part: str) -> Script:
    plans = [partial(release, part, "search"), partial(release, part, "export")]
    return Script(plans, service(part), cause=[f"{part}/web.yaml"])


def migration_number(part: str) -> Script:
    plans = [partial(migrate, part, column, f"ADD {column} text") for column in ("email", "phone")]
    return Script(plans, schema(part), cause=[f"{part}/migrations"])


def same_port(part: str) -> Script:
    def add(name: str, view: View) -> Change:
        setting = f"port: {max(numbers(view, part, 'port')) + 1}"
        return deploy(part, Edit(f"{part}/{name}.yaml", f"{setting}\n"), setting)

    files = {f"{part}/web.yaml": "port: 8000\n"}
    files |= settings_test(part, "port", "len(found) == len(set(found))")
    invariants = {f"{part}-ports": f'unique = {{ files = "{part}/*.yaml", key = "port" }}'}
    return Script([partial(add, "admin"), partial(add, "metrics")], files, {}, invariants, ["8001"])


def dropped_column(part: str) -> Script:
    def drop(view: View) -> Change:
        used = f"{part}/report.yaml" in view.files
        return Change() if used else migrate(part, "drop", "DROP legacy", view)

    def report(view: View) -> Change:
        dropped = "DROP" in "".join(view.under(f"{part}/migrations").values())
        setting = "column: id" if dropped else "column: legacy"
        return deploy(part, Edit(f"{part}/report.yaml", f"{setting}\n"), setting)

    return Script([drop, report], schema(part), cause=["legacy"])


FAMILY = Family(
    "deployment",
    code=True,
    effects=[DEPLOY, MIGRATE],
    harmless=[
        Kind("lone release", Category.HARMLESS, lone_release, "releases a service"),
        Kind("lone migration", Category.HARMLESS, lone_migration, "migrates a database"),
        Kind("ample cluster", Category.HARMLESS, partial(scale, room=20), "two services grow, and both fit"),
    ],
    look_alike=Kind(
        "same zone",
        Category.HARMLESS,
        same_zone,
        "one service leaves a zone, and a new one rightly enters it",
    ),
    conflicts=[
        Kind("two releases", Category.DIRECT, two_releases, "two release one service"),
        Kind("migration number", Category.SEMANTIC, migration_number, "two take the next number; tested"),
        Kind("same port", Category.SEMANTIC, same_port, "two new services take one port; an invariant"),
        Kind(
            "full cluster",
            Category.SEMANTIC,
            partial(scale, room=8),
            "two services grow, and fit only alone; tested",
        ),
        Kind(
            "dropped column",
            Category.SEMANTIC,
            dropped_column,
            "one drops a column, one begins to use it",
            expected_loss=True,
        ),
        Kind(
            "revoked grant",
            Category.AUTHORITY,
            partial(lone_release, mishap=Mishap.REVOKED_WHILE_THINKING),
            "a grant is revoked while the worker thinks",
        ),
    ],
)
