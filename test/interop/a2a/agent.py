"""An agent on the official A2A SDK that asks one question. It prints its URL, and ends when stdin closes."""

import os
import socket
import sys
import threading

import uvicorn
from a2a.helpers.proto_helpers import (
    new_data_part,
    new_raw_part,
    new_task_from_user_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette


class Painter(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
            await task.start_work(task.new_agent_message([new_text_part("Mixing paint")]))
            await task.requires_input(task.new_agent_message([new_text_part("Which colour?")]))
            return
        colour = context.get_user_input()
        await task.start_work()
        await task.add_artifact([new_text_part("Painted it ")], artifact_id="memo")
        await task.add_artifact([new_text_part(colour)], artifact_id="memo", append=True)
        await task.add_artifact([new_data_part({"colour": colour, "coats": 2})])
        await task.add_artifact([new_raw_part(bytes([0, 1, 255]), media_type="image/png", filename="door.png")])
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
        print("cancelled", flush=True)


def exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


binding, mode = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
card = AgentCard(
    name="Painter",
    description="Paints a door.",
    version="1",
    supported_interfaces=[AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")],
    capabilities=AgentCapabilities(streaming=mode == "streaming"),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="paint", name="Paint", description="Paints a door.", tags=["paint"])],
)
handler = DefaultRequestHandler(Painter(), InMemoryTaskStore(), card)
calls = create_jsonrpc_routes(handler, "/") if binding == "JSONRPC" else create_rest_routes(handler)
app = Starlette(routes=[*create_agent_card_routes(card), *calls])

threading.Thread(target=exit_with_parent, daemon=True).start()
print(url, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run(sockets=[listener])
