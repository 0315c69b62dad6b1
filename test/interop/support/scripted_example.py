"""Runs an example on its library's own test model: scripted_example.py EXAMPLE REPLIES.

REPLIES is a JSON list. A reply has `text`, `ask` (a list of questions), `answer` (a structured answer) or `error`.
What the model is sent is printed, as one JSON list of texts for each request.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

replies = iter(json.loads(sys.argv[2]))


def reply_to(texts: list[Any]) -> Any:
    print(json.dumps(texts), flush=True)
    reply = next(replies)
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply


def run_langgraph() -> None:
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph_worker import main

    def message_for(reply: Any, tool: str) -> Iterator[AIMessage]:
        arguments = [reply["answer"]] if "answer" in reply else reply.get("ask", [])
        yield AIMessage(
            reply.get("text", ""),
            tool_calls=[{"name": tool, "args": args, "id": f"call_{n}"} for n, args in enumerate(arguments)],
            usage_metadata={"input_tokens": 7, "output_tokens": 3, "total_tokens": 10},
            response_metadata={"model_name": "scripted"},
        )

    class ScriptedModel(GenericFakeChatModel):
        """LangChain's fake takes no tools."""

        def bind_tools(self, tools: Any, **_: Any) -> Any:
            return self.bind(tool=convert_to_openai_tool(tools[0])["function"]["name"])

        def _generate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> Any:
            self.messages = message_for(reply_to([message.text for message in messages]), options["tool"])
            return super()._generate(messages)

    # The fake's stream leaves out tool calls and usage.
    main(ScriptedModel(messages=iter([]), disable_streaming=True))


def run_pydantic_ai() -> None:
    from pydantic_ai import models
    from pydantic_ai.models.function import AgentInfo, DeltaToolCall, FunctionModel
    from pydantic_ai_worker import main

    async def stream(messages: list[Any], info: AgentInfo) -> AsyncIterator[Any]:
        parts = [getattr(part, "content", "") for message in messages for part in message.parts]
        reply = reply_to([info.instructions, *parts])
        for character in reply.get("text", ""):
            yield character
        for index, args in enumerate(reply.get("ask", [])):
            yield {index: DeltaToolCall(info.function_tools[0].name, json.dumps(args))}
        if "answer" in reply:
            yield {0: DeltaToolCall(info.output_tools[0].name, json.dumps(reply["answer"]))}

    models.ALLOW_MODEL_REQUESTS = False
    asyncio.run(main(FunctionModel(stream_function=stream)))


{"langgraph": run_langgraph, "pydantic_ai": run_pydantic_ai}[sys.argv[1]]()
