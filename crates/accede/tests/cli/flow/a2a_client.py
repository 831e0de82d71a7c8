"""Drives a served workflow with the official A2A SDK's client."""

import asyncio
import os

import httpx
import pytest
from a2a import helpers, types
from a2a.client import A2AClientError, ClientConfig, create_client
from a2a.utils import errors


async def connect(token):
    http = httpx.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=120)
    return await create_client(os.environ["ACCEDE_SERVER"], ClientConfig(httpx_client=http))


async def send(client, name, nights, **configuration):
    parts = [helpers.new_data_part({"nights": nights})]
    message = types.Message(message_id=name, context_id="trip", role=types.Role.ROLE_USER, parts=parts)
    request = types.SendMessageRequest(message=message, configuration=configuration)
    [response] = [response async for response in client.send_message(request)]
    return response.task


async def main():
    client = await connect(os.environ["ACCEDE_TOKEN"])
    task = await send(client, "first", 2)
    assert (task.status.state, task.context_id) == (types.TaskState.TASK_STATE_COMPLETED, "trip")
    assert helpers.get_data_parts(task.artifacts[0].parts) == [{"total": 280}]
    assert await send(client, "first", 2) == task
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(types.CancelTaskRequest(id=task.id))

    polled = await send(client, "polled", 3, return_immediately=True)
    async with asyncio.timeout(120):
        while polled.status.state != types.TaskState.TASK_STATE_COMPLETED:
            await asyncio.sleep(0.1)
            polled = await client.get_task(types.GetTaskRequest(id=polled.id))

    assert (await send(client, "wrong", "two")).status.state == types.TaskState.TASK_STATE_FAILED
    held = await send(client, "held", 10)
    assert held.status.state == types.TaskState.TASK_STATE_AUTH_REQUIRED
    cancelled = await client.cancel_task(types.CancelTaskRequest(id=held.id))
    assert cancelled.status.state == types.TaskState.TASK_STATE_CANCELED
    assert len((await client.list_tasks(types.ListTasksRequest())).tasks) == 4

    with pytest.raises(errors.TaskNotFoundError):
        await (await connect(os.environ["STRANGER"])).get_task(types.GetTaskRequest(id=task.id))
    with pytest.raises(A2AClientError, match="401"):
        await send(await connect("never-issued"), "refused", 1)


asyncio.run(main())
