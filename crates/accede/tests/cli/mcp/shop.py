"""An MCP server on the official SDK, which notes each call that reaches it."""

import os
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("shop")


def note(call):
    with Path(os.environ["SANDBOX"], "calls").open("a") as calls:
        calls.write(f"{call}\n")


@server.tool()
def order(amount: int) -> dict[str, int]:
    note(f"order {amount}")
    return {"receipt": amount}


@server.tool()
def click() -> str:
    note("click")
    return "clicked"


class Size(BaseModel):
    size: str


def ask_size() -> Elicit[Size]:
    return Elicit("Which size?", Size)


@server.tool()
def wrap(answer: Annotated[Size, Resolve(ask_size)]) -> str:
    note(f"wrap {answer.size}")
    return "wrapped"


@server.tool()
def reject() -> str:
    raise ValueError("out of stock")


@server.tool()
def stumble() -> str:
    raise ValueError("half done")


@server.tool()
def crash() -> str:
    note("crash")
    os._exit(1)


server.run()
