"""Sessions of the official MCP client with accede. Usage: scenes.py SCENE [ARGUMENT…]"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def choose(*_):
    return ElicitResult(action="accept", content={"size": "large"})


def connect(*arguments, mode="auto", **variables):
    environment = dict(os.environ) | variables
    return Client(
        StdioServerParameters(command="accede", args=list(arguments), env=environment),
        mode=mode,
        elicitation_callback=choose,
    )


def shop(**variables):
    return connect("mcp", "proxy", "--name", "shop", **variables)


def accede(*arguments):
    return json.loads(
        subprocess.run(["accede", "--json", *arguments], capture_output=True, check=False).stdout
    )


def effects():
    return [(effect["name"], effect["state"]) for effect in accede("effect", "list")["effects"]]


def calls():
    return Path(os.environ["SANDBOX"], "calls").read_text().splitlines()


def has_branch(name):
    return subprocess.run(["git", "show-ref", "--quiet", name], check=False).returncode == 0


def text(result):
    return "\n".join(block.text for block in result.content)


async def succeeds(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, text(result)
    return result


async def fails(client, clue, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, text(result)
    assert clue in text(result), text(result)
    return result


async def drive_unit(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert not {"approve", "budget_set", "token_issue", "effect_resolve"} & tools.keys()
    assert tools["value_get"].annotations.read_only_hint
    assert tools["effect_run"].annotations.destructive_hint

    started = await succeeds(client, "start", name="greet")
    greeting = Path(started.structured_content["workspace"], "greeting.txt")
    greeting.write_text("bad morning\n")
    await fails(client, "uncommitted", "submit", unit="greet")
    await fails(client, "unknown field", "submit", units="greet")

    unit = (await succeeds(client, "submit", unit="greet", commit="Greet")).structured_content
    assert unit["state"] == "queued", unit
    async with asyncio.timeout(120):
        while unit["state"] == "queued":
            await asyncio.sleep(0.1)
            unit = (await succeeds(client, "status", unit="greet")).structured_content
    assert (unit["state"], unit["findings"][0]["code"]) == ("returned", "check-failed"), unit

    await succeeds(client, "update", unit="greet")
    greeting.write_text("good morning\n")
    await succeeds(client, "submit", unit="greet", commit="Mend the greeting", wait=True)
    assert (await succeeds(client, "status", unit="greet", wait=True)).structured_content[
        "state"
    ] == "committed"


async def over_stdio(mode):
    async with connect("mcp", mode=mode) as client:
        await drive_unit(client)
        await fails(client, "cannot tell", "review", unit="greet", accept=True, head="0")


async def over_http(url, token):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    async with http, Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client:
        await drive_unit(client)


async def git_server(program):
    here = {"repo_path": str(Path.cwd())}
    async with connect("mcp", "proxy", "--name", "git", "--", program) as client:
        await client.list_tools()
        for result in await asyncio.gather(*(succeeds(client, "git_status", **here) for _ in range(8))):
            assert "On branch main" in text(result)

        await fails(client, "no-authority", "git_reset", **here)
        await fails(client, "approval-needed", "git_create_branch", **here, branch_name="launch")
        assert not has_branch("launch")
        [held] = [unit["unit"] for unit in accede("status")["units"] if unit["state"] == "held"]
        accede("approve", held)
        await succeeds(client, "git_create_branch", **here, branch_name="launch")
        assert has_branch("launch")

        subprocess.run(["git", "branch", "--quiet", "-D", "launch"], check=True)
        assert "not made again" in text(
            await succeeds(client, "git_create_branch", **here, branch_name="launch")
        )
        assert not has_branch("launch")
    assert effects() == [("git.git_create_branch", "done")]
    assert json.dumps(accede("log")).count("git_status {") == 8


async def dying_server():
    for _ in range(2):
        async with shop() as client:
            await fails(client, "may have happened", "crash")
    accede("land")
    assert effects() == [("shop.crash", "unknown")]
    assert calls() == ["crash"]


async def ruled_calls():
    async with shop(ACCEDE_AGENT="one") as one, shop(ACCEDE_AGENT="two") as two:
        for _ in range(2):
            assert (await succeeds(one, "order", amount=800)).structured_content == {"receipt": 800}
            await succeeds(one, "click")
            await fails(one, "", "reject")
        await fails(two, "duplicate-effect", "order", amount=800)
        await fails(two, "over-budget", "order", amount=799)
        await fails(two, "may have happened", "stumble")
    assert calls() == ["order 800", "click", "click"]
    assert {("shop.reject", "failed"), ("shop.stumble", "unknown")} < set(effects())


async def asking_tool(mode):
    async with shop(mode=mode) as client:
        await succeeds(client, "wrap")
    assert calls() == ["wrap large"]
    assert effects() == [("shop.wrap", "done")]


async def deferred_calls():
    async with shop() as client:
        [order] = [tool for tool in (await client.list_tools()).tools if tool.name == "order"]
        assert "accede_unit" in order.input_schema["properties"]
        await fails(client, "accede_unit", "order", amount=800)
        for _ in range(2):
            assert "not sent yet" in text(await succeeds(client, "order", amount=800, accede_unit="launch"))
        await succeeds(client, "click", accede_unit="launch")


asyncio.run(globals()[sys.argv[1]](*sys.argv[2:]))
