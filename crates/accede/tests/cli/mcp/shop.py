"""An MCP server on the official SDK, which notes each call that reaches it."""

import os
from pathlib import Path

from mcp.server.mcpserver import MCPServer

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
