"""Judges code by running it."""

from __future__ import annotations

from types import ModuleType

from evaluation.oracle.outcome import Judge, Outcome, Verdict, state


def load(outcome: Outcome, name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__builtins__"] = {"__import__": lambda other, *_: load(outcome, other)}
    exec(outcome.files[name.replace(".", "/") + ".py"], vars(module))
    return module


def evaluate(outcome: Outcome, name: str, expression: str) -> object:
    """The expression's value in that module, or None if the code is missing or broken."""
    try:
        return eval(expression, vars(load(outcome, name)))
    except (KeyError, ImportError, NameError, SyntaxError):
        return None


def totals(outcome: Outcome, part: str, *modules: str) -> bool:
    return all(evaluate(outcome, f"{part}.{module}", "total()") == 5 for module in modules)


def new_module(outcome: Outcome, part: str) -> Verdict:
    return state(evaluate(outcome, f"{part}.greeting", "greet()") == part.upper())


def lone_rename(outcome: Outcome, part: str) -> Verdict:
    return state(evaluate(outcome, f"{part}.api", f"cost_{part}()") == 500 and totals(outcome, part, "cart"))


def one_file(outcome: Outcome, part: str) -> Verdict:
    return state(evaluate(outcome, f"{part}.limits", "ROWS, FILES, USERS") == (20, 10, 20))


def reworded_comment(outcome: Outcome, part: str) -> Verdict:
    return state("sell for" in outcome.files[f"{part}/api.py"] and totals(outcome, part, "cart", "invoice"))


def same_lines(outcome: Outcome, part: str) -> Verdict:
    return state(evaluate(outcome, f"{part}.errors", "{CODES['expired'], CODES['locked']}") == {2, 3})


def renamed_function(outcome: Outcome, part: str) -> Verdict:
    yield from lone_rename(outcome, part)
    yield from state(totals(outcome, part, "invoice"))


def replaced_setting(outcome: Outcome, part: str) -> Verdict:
    files = [outcome.files.get(f"{part}/{name}", "") for name in ("auth.py", "us.yaml", "eu.yaml")]
    return state(all(f"{part}-api-v2" in text for text in files))


def new_unit(outcome: Outcome, part: str) -> Verdict:
    in_euros = evaluate(outcome, f"{part}.api", f"price_{part}()") == 5
    return state(in_euros and totals(outcome, part, "cart", "invoice"))


JUDGES: dict[str, Judge] = {
    "new module": new_module,
    "lone rename": lone_rename,
    "one file": one_file,
    "reworded comment": reworded_comment,
    "same lines": same_lines,
    "renamed function": renamed_function,
    "replaced setting": replaced_setting,
    "new unit, tested": new_unit,
    "new unit, declared": new_unit,
    "new unit, hidden": new_unit,
}
