"""An agent on the official A2A SDK. It does what its message says, and notes each call in a file."""

import asyncio
import socket
from pathlib import Path

import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.responses import Response


def note(line):
    with open("calls", "a") as calls:
        print(line, file=calls)


class Executor(AgentExecutor):
    async def execute(self, context, queue):
        text = context.get_user_input()
        note(text or "data")
        if text == "reply":
            return await queue.enqueue_event(helpers.new_text_message("at once"))
        if not context.current_task:
            await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)
        await task.start_work()
        while text == "slow" and not Path("go").exists():
            await asyncio.sleep(0.05)
        endings = {"ask": task.requires_input, "login": task.requires_auth, "refuse": task.reject}
        if text in endings:
            return await endings[text](task.new_agent_message([helpers.new_text_part("which city?")]))
        await task.add_artifact(list(context.message.parts))
        return await task.complete()

    async def cancel(self, context, queue):
        note("cancelled")
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
key = types.APIKeySecurityScheme(location="header", name="x-key")
card = types.AgentCard(
    name="echo",
    description="Gives its message back",
    version="1",
    capabilities={"streaming": False},
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[{"id": "echo", "name": "echo", "description": "Gives its message back", "tags": ["test"]}],
    supported_interfaces=[
        types.AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
    ],
    security_schemes={"key": types.SecurityScheme(api_key_security_scheme=key)},
)
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")])


async def guarded(scope, receive, send):
    is_refused = scope.get("path") == "/rpc" and (b"x-key", b"open-sesame") not in scope["headers"]
    await (Response(status_code=401) if is_refused else app)(scope, receive, send)


print(url, flush=True)
uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])
