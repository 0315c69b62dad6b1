"""Real daemons for the tests. They run the build in `dist`, which `npm test` makes first."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from society_node import Client, SocietyError, connect

ROOT = Path(__file__).parents[2]
PATIENCE = 60


class Daemon:
    def __init__(self, home: Path, *flags: str) -> None:
        self.home = home
        self.flags = flags
        self.start()
        self.client = connect(home=home)

    def start(self, *flags: str) -> None:
        node = os.environ.get("SOCIETY_TEST_NODE", "node")
        command = [node, ROOT / "bin/society-node.js", "start", "--json", "--until-stdin-ends", "--home", self.home]
        self.process = subprocess.Popen(
            [*command, *(flags or self.flags)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        ready = json.loads(self.process.stdout.readline())
        self.url = ready["api"]
        self.port = int(self.url.rpartition(":")[2])

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.communicate(timeout=PATIENCE)

    def kill(self) -> None:
        self.process.kill()
        self.stop()


def lasting_port() -> str:
    """A free port below those that the system hands out, so that nothing takes it while its daemon is down."""
    for port in range(20_000 + os.getpid() % 10_000, 32_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return str(port)
    raise AssertionError("No port is free.")


def eventually(find: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)
    return found


def refusal(call: Callable[[], object]) -> SocietyError:
    with pytest.raises(SocietyError) as caught:
        call()
    return caught.value


def summon(client: Client, *step_ids: str, **fields: Any) -> str:
    steps = [{"step_id": step_id, "description": "Do it.", "retry_delay_ms": 0, **fields} for step_id in step_ids]
    return client.summon(goal="Test", steps=steps)["chain_id"]


def finished(client: Client, chain_id: str) -> Any:
    return client.wait_for_chain(chain_id, timeout_ms=PATIENCE * 1000)


def first_step(client: Client, chain_id: str) -> Any:
    return client.get_chain(chain_id)["steps"][0]


def outcomes(client: Client, chain_id: str) -> list[str]:
    return [attempt.get("outcome") for attempt in first_step(client, chain_id)["history"]]
