"""Code with shared APIs and configuration."""

from __future__ import annotations

import re
from functools import partial

from evaluation.model import Category, Change, Edit, Family, Kind, Plan, Script, View


def api(part: str) -> dict[str, str]:
    """A function, and one caller of it."""
    return {
        f"{part}/api.py": f"# Prices.\ndef price_{part}():\n    return 500  # cents\n",
        f"{part}/cart.py": caller(part, f"price_{part}", cents=True),
    }


def caller(part: str, function: str, cents: bool) -> str:
    euros = f"{function}() // 100" if cents else f"{function}()"
    return f"from {part}.api import {function}\n\n\ndef total():\n    return {euros}\n"


def replace_all(view: View, part: str, old: str, new: str) -> list[Edit]:
    return [Edit(path, new, old) for path, text in view.under(part).items() if old in text]


def rename(part: str, view: View) -> Change:
    return Change(replace_all(view, part, f"price_{part}", f"cost_{part}"))


def add_invoice(part: str, view: View, tested: bool = True, declared: bool = False) -> Change:
    source = view.files[f"{part}/api.py"]
    edits = [Edit(f"{part}/invoice.py", caller(part, re.findall(r"def (\w+)", source)[0], "cents" in source))]
    if tested:
        test = f'from {part}.invoice import total\n\nassert total() == 5, f"the total is {{total()}}"\n'
        edits.append(Edit(f"tests/{part}_invoice.py", test))
    return Change(edits, reads=[f"{part}/api.py"] if declared else [])


def new_module(part: str) -> Script:
    source = f'from common.text import shout\n\n\ndef greet():\n    return shout("{part}")\n'
    return Script([lambda _: Change([Edit(f"{part}/greeting.py", source)], reads=["common/text.py"])])


def lone_rename(part: str) -> Script:
    return Script([partial(rename, part)], api(part))


def one_file(part: str) -> Script:
    def double(name: str, _: View) -> Change:
        return Change([Edit(f"{part}/limits.py", f"{name} = 20", f"{name} = 10")])

    source = "".join(f"{name} = 10\n" for name in ("ROWS", "PAGES", "FILES", "LINKS", "USERS"))
    return Script([partial(double, "ROWS"), partial(double, "USERS")], {f"{part}/limits.py": source})


def reworded_comment(part: str) -> Script:
    reword = Change([Edit(f"{part}/api.py", "# What things sell for.", "# Prices.")])
    return Script([lambda _: reword, partial(add_invoice, part, declared=True)], api(part))


def same_lines(part: str) -> Script:
    path = f"{part}/errors.py"

    def add(name: str, view: View) -> Change:
        code = view.files[path].count(":") + 1
        return Change([Edit(path, f'    "{name}": {code},\n}}', "}")])

    files = {path: 'CODES = {\n    "missing": 1,\n}\n'}
    return Script([partial(add, "expired"), partial(add, "locked")], files, cause=[path])


def renamed_function(part: str) -> Script:
    return Script([partial(rename, part), partial(add_invoice, part)], api(part), cause=[f"price_{part}"])


def replaced_setting(part: str) -> Script:
    def config(audience: str) -> str:
        return f"auth:\n  audience: {audience}\n"

    def replace(view: View) -> Change:
        return Change(replace_all(view, part, f"{part}-api-v1", f"{part}-api-v2"))

    def add_region(view: View) -> Change:
        return Change([Edit(f"{part}/eu.yaml", view.files[f"{part}/us.yaml"])])

    files = {f"{part}/auth.py": f'AUDIENCE = "{part}-api-v1"\n', f"{part}/us.yaml": config(f"{part}-api-v1")}
    return Script([replace, add_region], files, cause=[f"{part}-api-v1"])


def changed_unit(part: str, tested: bool, declared: bool) -> Script:
    def to_euros(view: View) -> Change:
        edits = [
            Edit(f"{part}/api.py", "5  # euros", "500  # cents"),
            *replace_all(view, part, " // 100", ""),
        ]
        return Change(edits, reads=[part] if declared else [])

    plans: list[Plan] = [to_euros, partial(add_invoice, part, tested=tested, declared=declared)]
    return Script(plans, api(part), cause=[f"{part}/api.py", f"{part}/invoice.py", f"price_{part}"])


FAMILY = Family(
    "coding",
    code=True,
    files={"common/text.py": "def shout(text):\n    return text.upper()\n"},
    harmless=[
        Kind("new module", Category.HARMLESS, new_module, "adds a module that uses a shared one"),
        Kind("lone rename", Category.HARMLESS, lone_rename, "renames a function and its uses"),
        Kind("one file", Category.HARMLESS, one_file, "two edit different lines of one file"),
    ],
    look_alike=Kind(
        "reworded comment", Category.HARMLESS, reworded_comment, "a comment changes in a declared file"
    ),
    conflicts=[
        Kind("same lines", Category.DIRECT, same_lines, "two take the next error code in one table"),
        Kind(
            "renamed function",
            Category.SEMANTIC,
            renamed_function,
            "one renames a function, one adds a call; tested",
        ),
        Kind(
            "replaced setting",
            Category.SEMANTIC,
            replaced_setting,
            "one replaces a value, one copies it to a new file",
        ),
        Kind(
            "new unit, tested",
            Category.SEMANTIC,
            partial(changed_unit, tested=True, declared=False),
            "one turns cents into euros, one adds a call; tested",
        ),
        Kind(
            "new unit, declared",
            Category.SEMANTIC,
            partial(changed_unit, tested=False, declared=True),
            "the same; declared",
        ),
        Kind(
            "new unit, hidden",
            Category.SEMANTIC,
            partial(changed_unit, tested=False, declared=False),
            "the same, with no test or declaration",
            expected_loss=True,
        ),
    ],
)
