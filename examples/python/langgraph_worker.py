"""A LangGraph graph that does the tasks and reviews of the daemon in $SOCIETY_HOME, or in ~/.society."""

import argparse
import sys
from typing import Any, cast

from langchain.chat_models import init_chat_model
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt
from prompts import INSTRUCTIONS, Verdict, prompt_for, result_from, result_schema
from pydantic import BaseModel

from society_node import Context, HeldStep, Outcome, SocietyError, connect


class AskPerson(BaseModel):
    """Asks the person in charge, and waits for the answer."""

    question: str
    choices: list[str] | None = None


class State(MessagesState):
    outcome: dict[str, Any]


def graph_for(step: HeldStep, model: BaseChatModel) -> CompiledStateGraph[State]:
    def work(state: State) -> dict[str, Any]:
        return {"messages": model.bind_tools([AskPerson]).invoke(state["messages"])}

    def after_work(state: State) -> str:
        reply = state["messages"][-1]
        return "ask" if isinstance(reply, AIMessage) and reply.tool_calls else "deliver"

    def ask(state: State) -> dict[str, Any]:
        reply = state["messages"][-1]
        calls = reply.tool_calls if isinstance(reply, AIMessage) else []
        return {"messages": [ToolMessage(interrupt(call["args"]), tool_call_id=call["id"]) for call in calls]}

    def deliver(state: State) -> dict[str, Any]:
        messages = [*state["messages"], HumanMessage("Now give your answer in the required form.")]
        if step["kind"] == "review":
            verdict = model.with_structured_output(Verdict).invoke(messages)
            return {"outcome": Verdict.model_validate(verdict).model_dump()}
        if "output" in step:
            answer: Any = model.with_structured_output(result_schema(step)).invoke(messages)
            return {"outcome": result_from(answer)}
        return {"outcome": {"memo": state["messages"][-1].text}}

    graph = StateGraph(State).add_node(work).add_node(ask).add_node(deliver)
    graph.add_edge(START, "work").add_conditional_edges("work", after_work, ["ask", "deliver"]).add_edge("ask", "work")
    # `interrupt` needs a checkpointer. The node keeps the answers, so a later attempt that asks the same does not wait.
    return graph.compile(checkpointer=InMemorySaver())


def run_graph(step: HeldStep, context: Context, model: BaseChatModel, config: RunnableConfig) -> Any:
    """It is not async, since `interrupt` in an async graph needs Python 3.11."""
    graph = graph_for(step, model)
    given: Any = {"messages": [SystemMessage(INSTRUCTIONS), HumanMessage(prompt_for(step))]}
    while True:
        for part in graph.stream(given, config, stream_mode="messages", version="v2"):
            context.raise_if_cancelled()
            if part["type"] == "messages" and isinstance(part["data"][0], AIMessage):
                context.log(part["data"][0].text)
        state = graph.get_state(config)
        if not state.interrupts:
            return state.values["outcome"]
        asked = AskPerson(**state.interrupts[0].value)
        given = Command(resume=context.ask(asked.question, choices=asked.choices))


def spent(usage: UsageMetadataCallbackHandler) -> dict[str, int]:
    """LangChain knows no prices, so there is no cost."""
    counts = [used["total_tokens"] for used in usage.usage_metadata.values()]
    return {"tokens": sum(counts)} if counts else {}


def main(model: BaseChatModel) -> None:
    def handle(step: HeldStep, context: Context) -> Outcome:
        usage = UsageMetadataCallbackHandler()
        config: RunnableConfig = {"configurable": {"thread_id": step["step_id"]}, "callbacks": [usage]}
        try:
            outcome = run_graph(step, context, model, config)
        except BaseException as error:
            # What a failed or cancelled attempt used counts against the budget too.
            vars(error).update(spent(usage))
            raise
        return cast(Outcome, outcome | spent(usage))

    with connect() as client:
        client.work(handle, concurrency=4).wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="PROVIDER:MODEL, as LangChain's init_chat_model takes it")
    try:
        main(init_chat_model(parser.parse_args().model))
    except SocietyError as error:
        sys.exit(error.message)
    except KeyboardInterrupt:
        pass
