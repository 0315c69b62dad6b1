"""A Pydantic AI agent that does the tasks and reviews of the daemon in $SOCIETY_HOME, or in ~/.society."""

import argparse
import asyncio
import sys
from collections.abc import AsyncIterable
from typing import Any, cast

from prompts import INSTRUCTIONS, Verdict, prompt_for, result_from, result_schema
from pydantic_ai import Agent, RunContext, RunUsage, StructuredDict
from pydantic_ai.messages import AgentStreamEvent, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import Model, infer_model

from society_node import AsyncContext, HeldStep, Outcome, SocietyError, connect_async

agent = Agent(deps_type=AsyncContext, instructions=INSTRUCTIONS)


@agent.tool(sequential=True)
async def ask_person(run: RunContext[AsyncContext], question: str, choices: list[str] | None = None) -> str:
    """Asks the person in charge, and waits for the answer."""
    return await run.deps.ask(question, choices=choices)


async def log_text(run: RunContext[AsyncContext], events: AsyncIterable[AgentStreamEvent]) -> None:
    async for event in events:
        if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
            run.deps.log(event.part.content)
        elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
            run.deps.log(event.delta.content_delta)


async def run_agent(step: HeldStep, context: AsyncContext, model: Model, usage: RunUsage) -> dict[str, Any]:
    async def run(output_type: Any) -> Any:
        result = await agent.run(
            prompt_for(step),
            model=model,
            output_type=output_type,
            deps=context,
            usage=usage,
            event_stream_handler=log_text,
        )
        return result.output

    if step["kind"] == "review":
        return dict(await run(Verdict))
    if "output" in step:
        return result_from(await run(StructuredDict(result_schema(step))))
    return {"memo": await run(str)}


def spent(usage: RunUsage) -> dict[str, float | None]:
    return {"tokens": usage.total_tokens or None, "cost": None if usage.cost is None else float(usage.cost)}


async def main(model: Model) -> None:
    async def handle(step: HeldStep, context: AsyncContext) -> Outcome:
        usage = RunUsage()
        try:
            outcome = await run_agent(step, context, model, usage)
        except BaseException as error:
            # What a failed or cancelled attempt used counts against the budget too.
            vars(error).update(spent(usage))
            raise
        return cast(Outcome, outcome | spent(usage))

    async with connect_async() as client:
        await client.work(handle, concurrency=4).wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="PROVIDER:MODEL, as Pydantic AI names it, or `test` for its stand-in")
    try:
        asyncio.run(main(infer_model(parser.parse_args().model)))
    except SocietyError as error:
        sys.exit(error.message)
    except KeyboardInterrupt:
        pass
