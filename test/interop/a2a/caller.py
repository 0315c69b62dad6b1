"""Completes one task with the official SDK's client, and prints what it saw as JSON."""

import asyncio
import json
import os
import sys
import uuid

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import GetTaskRequest, ListTasksRequest, Message, Part, Role, SendMessageRequest, TaskState


async def main(url: str, streaming: bool) -> None:
    headers = {"Authorization": f"Bearer {os.environ['A2A_TOKEN']}"}
    async with httpx.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        client = await create_client(url, ClientConfig(streaming=streaming, httpx_client=http))

        async def send(parts: list[Part], task_id: str = ""):
            message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=parts, task_id=task_id)
            async for event in client.send_message(SendMessageRequest(message=message)):
                if event.HasField("task"):
                    task_id, status = event.task.id, event.task.status
                elif event.HasField("status_update"):
                    status = event.status_update.status
            return task_id, status

        task_id, asked = await send([Part(text="Paint the door"), Part(raw=b"oak", filename="door.txt")])
        _, ended = await send([Part(text="blue")], task_id)
        task = await client.get_task(GetTaskRequest(id=task_id))
        listed = await client.list_tasks(ListTasksRequest())

    parts = [part for artifact in task.artifacts for part in artifact.parts]
    seen = {
        "id": task_id,
        "states": [TaskState.Name(status.state) for status in (asked, ended)],
        "question": asked.message.parts[0].text,
        "results": [part.text or {part.filename: list(part.raw)} for part in parts],
        "listed": [one.id for one in listed.tasks],
    }
    print(json.dumps(seen))


asyncio.run(main(sys.argv[1], sys.argv[2] == "streaming"))
