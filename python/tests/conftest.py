import os
from pathlib import Path

import pytest

import accede

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
BINARY = os.environ.get("ACCEDE_BINARY", str(TARGET / "debug/accede"))

POLICY = """\
[agents]
may = ["effect:*", "set:**", "spend:launch"]

[effects.place-order]
caller = true
spends = { budget = "launch", amount = "args.amount" }
key = "args.order_id"
approval = "args.amount > 900"

[effects.note]
caller = true
approval = false

[effects.charge-card]
caller = { idempotent = true }
approval = false

[effects.announce]
run = "cat >> announced.txt"
approval = false
"""


def clean_environment(home):
    """Nothing that marks the developer's shell as an agent's, or points it at a server."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "USER": "owner", "ACCEDE_BINARY": BINARY}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory: a project with a budget of 1,000."""
    wanted = clean_environment(tmp_path) | {"PYTHONPATH": str(ROOT / "python")}
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "accede.toml").write_text(POLICY)
    as_owner("budget set", name="launch", amount=1000)
    yield tmp_path
    assert accede.call("log", verify=True)["verified"]
    accede.close()


def as_owner(operation, **request):
    with accede.context(person=True):
        return accede.call(operation, **request)


def spent():
    return accede.call("budget show", name="launch")["spent"]


def states():
    return [effect["state"] for effect in accede.call("effect list")["effects"]]


@pytest.fixture
def orders():
    return []


@pytest.fixture
def place_order(project, orders):
    @accede.effect("place-order")
    def place_order(order_id: str, amount: int = 800) -> dict[str, str]:
        """Orders from the shop."""
        orders.append(order_id)
        return {"receipt": f"R-{len(orders)}"}

    return place_order
