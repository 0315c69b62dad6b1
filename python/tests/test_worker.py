import asyncio
import base64
import json
import sys
import threading
from contextvars import ContextVar
from decimal import Decimal
from queue import Queue

import pytest
from support import PATIENCE, eventually, finished, first_step, outcomes, refusal, summon

from society_node import SocietyError, connect_async


def memos(chain):
    return [step["result"]["memo"] for step in chain["steps"]]


def transcript(client, step_id, chain_id):
    return "".join(piece["text"] for piece in client.follow_step(step_id, chain_id=chain_id))


def test_it_runs_as_many_steps_at_once_as_its_concurrency(client):
    together = threading.Barrier(4)
    running, counts = set(), []

    def handler(step, context):
        running.add(step["step_id"])
        together.wait(PATIENCE)
        counts.append(len(running))
        together.wait(PATIENCE)
        running.remove(step["step_id"])
        return step["step_id"]

    client.work(handler, concurrency=4)
    assert memos(finished(client, summon(client, *"abcdefgh"))) == list("abcdefgh")
    assert set(counts) == {4}


@pytest.mark.parametrize("concurrency", [0, 1001, 1.5, "4", True])
def test_a_wrong_concurrency_is_refused_at_once(client, concurrency):
    assert refusal(lambda: client.work(print, concurrency=concurrency)).code == "invalid_input"


def test_a_handler_has_the_context_variables_of_the_call_to_work(client):
    tenant = ContextVar("tenant")
    tenant.set("Acme")
    client.work(lambda step, context: tenant.get())
    assert memos(finished(client, summon(client, "a", max_retries=0))) == ["Acme"]


def test_a_review_sends_work_back(client):
    def handler(step, context):
        if step["kind"] != "review":
            return {"memo": step["feedback"][-1] if step["feedback"] else "First.", "cost": 0.25}
        if step["inputs"][0]["memo"] == "First.":
            return {"decision": "request_revision", "feedback": "Again.", "tokens": 3}
        return {"decision": "approve", "feedback": None, "tokens": 4}

    client.work(handler)
    steps = [
        {"step_id": "draft", "description": "Write."},
        {"step_id": "check", "kind": "review", "description": "Check.", "depends_on": ["draft"]},
    ]
    chain = finished(client, client.summon(goal="Test", steps=steps, allow_self_review=True)["chain_id"])
    assert (chain["status"], chain["spent"]) == ("completed", {"cost": 0.5, "tokens": 7})
    assert "Again." in chain["steps"][0]["result"]["memo"]


def test_an_exception_is_a_failed_attempt_whose_usage_counts(client, caplog):
    def handler(step, context):
        if step["attempt"] == 1:
            error = KeyError("model")
            error.tokens, error.cost = 5, Decimal("0.5")
            raise error
        if step["attempt"] == 2:
            return {"output": {"score": float("inf")}, "tokens": 7, "cost": True}
        if step["attempt"] == 3:
            sys.exit(3)
        return None if step["attempt"] == 4 else {"output": step["feedback"], "cost": Decimal("0.25")}

    client.work(handler)
    chain = finished(client, summon(client, "a", max_retries=4))
    feedback = chain["steps"][0]["result"]["output"]
    for told, expected in zip(feedback, ["KeyError: 'model'", "output.score", "SystemExit: 3", ""], strict=True):
        assert expected in told
    assert chain["spent"] == {"tokens": 12, "cost": 0.75}
    assert "Traceback" in caplog.text


def test_a_handler_sees_that_its_chain_is_cancelled(client):
    seen = Queue()

    def handler(step, context):
        context.on_cancel(lambda: seen.put("called"))
        seen.put(context.cancelled)
        try:
            context.sleep(PATIENCE)
        except SocietyError:
            seen.put((context.cancelled, refusal(context.raise_if_cancelled).code))
        return {"cost": 2}

    client.work(handler)
    chain_id = summon(client, "a")
    assert seen.get(timeout=PATIENCE) is False
    client.cancel_chain(chain_id)
    assert {seen.get(timeout=PATIENCE), seen.get(timeout=PATIENCE)} == {"called", (True, "not_holder")}
    eventually(lambda: client.get_chain(chain_id)["spent"]["cost"] == 2)


def test_an_async_handler_runs_on_the_callers_loop_and_is_cancelled_by_stop(daemon, client):
    async def main():
        seen = asyncio.Queue()

        async def handler(step, context):
            seen.put_nowait(asyncio.get_running_loop())
            try:
                await asyncio.sleep(PATIENCE)
            except asyncio.CancelledError:
                seen.put_nowait("cancelled")
                raise

        other = await connect_async(home=daemon.home)
        worker = other.work(handler)
        chain_id = summon(client, "a", max_retries=0)
        assert await seen.get() is asyncio.get_running_loop()
        await worker.stop()
        assert await seen.get() == "cancelled"
        await worker.wait()
        await other.close()
        return chain_id

    chain_id = asyncio.run(asyncio.wait_for(main(), PATIENCE))
    client.work(lambda step, context: "Done.")
    finished(client, chain_id)
    assert outcomes(client, chain_id) == ["released", "accepted"]


async def ask_async(step, context):
    return await context.ask("Which?", choices=("Postgres", "SQLite"))


@pytest.mark.parametrize(
    "handler",
    [
        lambda step, context: context.ask("Which?", choices=["Postgres", "SQLite"]),
        ask_async,
        lambda step, context: ask_async(step, context),
    ],
)
def test_ask_gives_the_answer(client, handler):
    client.work(handler)
    chain_id = summon(client, "a", max_retries=0)
    [question] = eventually(client.list_questions)
    client.answer(question["id"], "sqlite")
    assert memos(finished(client, chain_id)) == ["SQLite"]


@pytest.mark.parametrize("is_async", [False, True])
def test_an_action_is_approved_or_denied(client, is_async):
    seen = Queue()

    def handler(step, context):
        try:
            return context.request_approval("publish", {"to": step["step_id"]})["by"]
        except SocietyError as error:
            seen.put(error.code)
            raise

    async def async_handler(step, context):
        try:
            return (await context.request_approval("publish", {"to": step["step_id"]}))["by"]
        except SocietyError as error:
            seen.put(error.code)
            raise

    client.work(async_handler if is_async else handler, concurrency=2)
    chain_id = summon(client, "yes", "no")
    eventually(lambda: len(client.list_approvals()) == 2)
    for approval in client.list_approvals():
        assert json.loads(approval["details"]) == {"to": approval["step_id"]}
        (client.approve if approval["step_id"] == "yes" else client.deny)(approval["id"])
    approved, denied = finished(client, chain_id)["steps"]
    assert (approved["result"]["memo"], denied["status"], seen.get(timeout=PATIENCE)) == (
        client.did,
        "skipped",
        "denied",
    )


def test_a_forgotten_await_does_not_pass_a_gate(client):
    async def handler(step, context):
        context.request_approval("deploy")
        return "Deployed."

    client.work(handler)
    chain_id = summon(client, "a", max_retries=0)
    eventually(lambda: outcomes(client, chain_id) == ["failed"])
    assert "request_approval() without await" in first_step(client, chain_id)["history"][0]["detail"]


def test_output_is_live_and_in_order(client):
    was_read = threading.Event()

    def handler(step, context):
        context.log("Started.\n")
        assert was_read.wait(PATIENCE)
        for number in range(1000):
            context.log(f"{number}\n")
        return "Done."

    client.work(handler)
    pieces = client.follow_step("a", chain_id=summon(client, "a"))
    assert next(pieces) == {"attempt": 1, "text": "Started.\n"}
    was_read.set()
    assert "".join(piece["text"] for piece in pieces).split() == [str(number) for number in range(1000)]


def test_a_flood_keeps_its_start_and_its_end(client):
    def handler(step, context):
        context.log("Start.\n" + "é filler\n" * 400_000)
        context.log("End.\n")
        return "Done."

    client.work(handler)
    chain_id = summon(client, "a")
    finished(client, chain_id)
    text = transcript(client, "a", chain_id)
    assert (text[:7], text[-5:]) == ("Start.\n", "End.\n")
    assert len(text) < 1_100_000


def test_secrets_that_only_the_worker_knows_are_masked(client, monkeypatch):
    secret = "q7Zx1mK9vB3nW5tY8cR2"
    monkeypatch.setenv("ACME_API_KEY", secret)
    monkeypatch.setenv("DATABASE_URL", "postgres://app:hunter2hunter2@db/app")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=Basic%20opensesame,x-project=keycloak")
    monkeypatch.setenv("AUTH_BACKEND", "keycloak")

    def handler(step, context):
        if step["attempt"] == 1:
            for letter in f"key {secret} {secret[:5]}":
                context.log(letter)
            raise ValueError(f"Wrong key: {secret}")
        basic = base64.b64encode(f"user:{secret}".encode()).decode()
        artifacts = [{"artifact_type": "env", "content": secret.encode()}]
        return {"memo": "hunter2hunter2 opensesame keycloak", "output": [basic], "artifacts": artifacts}

    client.work(handler)
    chain_id = summon(client, "a")
    [step] = finished(client, chain_id)["steps"]
    assert step["result"]["memo"] == "[redacted] [redacted] keycloak"
    assert "[redacted]" in step["result"]["output"][0]
    assert step["result"]["artifacts"][0]["content"] == "[redacted]"
    assert step["history"][0]["detail"] == "ValueError: Wrong key: [redacted]"
    assert transcript(client, "a", chain_id) == "key q7Z[redacted] q7Zx1"
