import asyncio
import inspect
import pickle
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE, finished, refusal, summon

from society_node import AsyncClient, Client, Stream, connect, connect_async, types


def test_a_step_by_hand(client):
    chain_id = summon(client, "draft")
    [step] = client.get_pending_steps(wait_ms=PATIENCE * 1000)
    assert types.HeldStep.__required_keys__ <= set(step) <= set(types.HeldStep.__annotations__)
    assert client.submit_step("draft", memo="Olá 🙂", output={"n": (1, None)}) == {"state": "accepted"}
    chain = finished(client, chain_id)
    assert types.Chain.__required_keys__ <= set(chain) <= set(types.Chain.__annotations__)
    assert chain["leader"] == client.did
    result = chain["steps"][0]["result"]
    assert (result["memo"], result["output"]) == ("Olá 🙂", {"n": [1, None]})
    assert client.rerun_chain(chain_id, from_="draft")["chain_id"] != chain_id


def test_none_is_null_only_where_null_means_something(client):
    chain_id = summon(client, "nothing", output={"type": "null"}, max_retries=0)
    client.get_pending_steps(wait_ms=PATIENCE * 1000, max=None)
    client.submit_step("nothing", output=None, cost=None)
    assert finished(client, chain_id)["steps"][0]["result"]["output"] is None


def test_errors_carry_the_nodes_codes(client):
    assert refusal(lambda: client.get_chain("chain_none")).code == "not_found"
    assert refusal(lambda: summon(client, "a", depends_on=["a"])).code == "invalid_plan"
    error = refusal(lambda: client.wait_for_chain(summon(client, "a"), timeout_ms=1))
    assert (error.code, str(error)) == ("timeout", error.message)
    assert pickle.loads(pickle.dumps(error)).code == "timeout"
    client.close()
    assert refusal(client.get_status).code == refusal(lambda: client.work(print)).code == "closed"


@pytest.mark.parametrize("value", [float("nan"), {1, 2}, b"bytes", 2**53 + 1, {1: "one"}, object()])
def test_what_json_would_alter_is_refused_by_name(client, value):
    error = refusal(lambda: client.signal_chain("chain_none", "go", {"items": [value]}))
    assert error.code == "invalid_input"
    assert error.message.startswith("data.items.0: must be JSON")


def test_a_mission_is_in_the_callers_time_zone(program, client):
    source = """
        from society_node import connect
        client = connect()
        steps = [{"step_id": "a", "description": "Do it."}]
        window = {"recurrence": {"type": "daily", "startTime": "09:00", "endTime": "17:00"}}
        mission = client.create_mission(goal="Test", steps=steps, cadence="manual", window=window)
        print(mission["window"]["timeZone"])
        print(client.set_mission_time_window(mission["id"], None).get("window"))
        client.complete_mission(mission["id"])
    """
    assert program(source, TZ="Asia/Tokyo").communicate(timeout=PATIENCE) == ("Asia/Tokyo\nNone\n", "")


def test_events_start_at_the_call_and_end_with_the_client(client):
    events = client.events()
    chain_id = summon(client, "a")
    assert next(event for event in events if event.get("chain_id") == chain_id)["type"] in ("chain", "step")
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(list, events)
        client.close()
        assert all("type" in event for event in rest.result(PATIENCE))


def test_closing_an_iterator_wakes_its_reader(client):
    following = client.follow_step("a", chain_id=summon(client, "a"))
    with ThreadPoolExecutor() as pool:
        pieces = pool.submit(list, following)
        following.close()
        assert pieces.result(PATIENCE) == []
    assert refusal(lambda: next(client.follow_step("unknown"))).code == "not_found"


def test_an_async_iterator_loses_nothing_to_a_timeout(daemon, client):
    async def main():
        async with connect_async(home=daemon.home) as other:
            chain_id = summon(client, "a")
            pieces = other.follow_step("a", chain_id=chain_id)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(pieces), 0.01)
            other.work(lambda step, context: context.log("Hello") or "Done.")
            return [piece async for piece in pieces]

    assert asyncio.run(main()) == [{"attempt": 1, "text": "Hello"}]


def test_the_sync_client_works_inside_an_event_loop(daemon):
    async def main():
        with connect(daemon.home) as client:
            return client.list_rooms()

    assert asyncio.run(main()) == daemon.client.list_rooms()


def test_both_clients_have_the_same_calls_and_every_type_resolves():
    def calls(kind):
        methods = inspect.getmembers(kind, inspect.isfunction)
        return {name: list(inspect.signature(call).parameters) for name, call in methods if name[0] != "_"}

    assert calls(Client) == calls(AsyncClient)
    assert calls(Client)["replace_member"] == ["self", "old", "new", "room"]
    assert typing.get_type_hints(Client.events)["return"] == Stream[types.Event]
    for kind in vars(types).values():
        if hasattr(kind, "__required_keys__"):
            assert typing.get_type_hints(kind).keys() == kind.__annotations__.keys()
