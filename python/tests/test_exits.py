"""However a worker's program ends, its steps come back at once."""

import os
import signal

import pytest
from support import PATIENCE, eventually, outcomes, summon

SYNC = """
import os, sys, time
from society_node import connect

def hold(step, context):
    print("held")
    context.sleep(600)

client = connect()
worker = client.work(hold)
"""

ASYNC = """
import asyncio, sys
from society_node import connect_async

async def hold(step, context):
    print("held")
    await asyncio.sleep(600)

async def main():
    worker = (await connect_async()).work(hold)
    await {}

asyncio.run(main())
"""


def holding(client, program, source):
    chain_id = summon(client, "a", max_retries=0)
    process = program(source)
    assert process.stdout.readline() == "held\n"
    return chain_id, process


@pytest.mark.parametrize("source", [SYNC + "input()", ASYNC.format("asyncio.to_thread(input)")], ids=["sync", "async"])
def test_a_program_that_ends_releases_its_steps(client, program, source):
    chain_id, process = holding(client, program, source)
    assert process.communicate("\n", timeout=PATIENCE) == ("", "")
    assert (process.returncode, outcomes(client, chain_id)) == (0, ["released"])


@pytest.mark.parametrize(
    "source",
    [SYNC + "worker.wait()", ASYNC.format("worker.wait()")],
    ids=["sync", "async"],
)
def test_ctrl_c_releases_them(client, program, source):
    chain_id, process = holding(client, program, source)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=PATIENCE)[1].endswith("KeyboardInterrupt\n")
    assert outcomes(client, chain_id) == ["released"]


def test_a_handler_that_ignores_its_cancellation_does_not_keep_the_program_alive(client, program):
    impatient = "from society_node import _engine; _engine.DRAIN_SECONDS = 0.1; input()"
    chain_id, process = holding(client, program, SYNC.replace("context.sleep", "time.sleep") + impatient)
    assert process.communicate("\n", timeout=PATIENCE) == ("", "")
    assert outcomes(client, chain_id) == ["released"]


def test_a_killed_worker_loses_its_steps_though_a_forked_child_lives_on(client, program):
    source = """
input()
if os.fork() == 0:
    try:
        client.get_status()
    except Exception as error:
        print(os.getpid(), error.code, connect().did)
time.sleep(600)
"""
    chain_id, process = holding(client, program, SYNC + source)
    print(file=process.stdin, flush=True)
    child, code, did = process.stdout.readline().split()
    assert (code, did) == ("closed", client.did)
    process.kill()
    eventually(lambda: outcomes(client, chain_id) == ["lost"])
    os.kill(int(child), 0)


def test_a_forked_child_that_ends_leaves_its_parent_working(client, program):
    source = """
import os, sys
from society_node import connect
client = connect()
client.work(lambda step, context: "Done.")
if os.fork() == 0:
    sys.exit()
os.wait()
chain = client.summon(goal="Test", steps=[{"step_id": "a", "description": "Do it."}])
print(client.wait_for_chain(chain["chain_id"])["status"])
"""
    assert program(source).communicate(timeout=PATIENCE)[0] == "completed\n"


@pytest.mark.parametrize(("ending", "outcome"), [("", "released"), ("os._exit(1)", "lost")])
def test_a_step_that_was_taken_by_hand_is_one_programs_and_comes_back_too(client, program, ending, outcome):
    source = """
import os
from society_node import connect
client = connect()
print("held" if client.get_pending_steps(wait_ms=60_000) else "none")
input()
"""
    chain_id, process = holding(client, program, source + ending)
    assert client.get_pending_steps() == []
    process.communicate("\n", timeout=PATIENCE)
    eventually(lambda: outcomes(client, chain_id) == [outcome])
