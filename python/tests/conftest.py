import os
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest
from support import ROOT, Daemon, eventually

from society_node import SocietyError, connect


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    # With a lease this long, a step that comes back was released and did not just expire.
    started = Daemon(tmp_path_factory.mktemp("daemon"), "--lease", "10m")
    yield started
    started.client.close()
    started.stop()


@pytest.fixture
def client(daemon):
    with connect(home=daemon.home) as connected:
        yield connected
    for chain in daemon.client.list_chains():
        if chain["status"] in ("open", "running"):
            # It may have ended since it was listed.
            with suppress(SocietyError):
                daemon.client.cancel_chain(chain["chain_id"])


@pytest.fixture
def start_daemon(tmp_path_factory):
    started = []

    def start(*flags):
        started.append(Daemon(tmp_path_factory.mktemp("daemon"), *flags))
        return started[-1]

    yield start
    for one in started:
        one.client.close()
        one.kill()


@pytest.fixture
def program(daemon):
    """Starts a Python program whose default home is the shared daemon's."""
    started = []

    def start(source, **env):
        # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
        prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", prelude + textwrap.dedent(source)],
            env={**os.environ, "PYTHONPATH": str(ROOT / "python/src"), "SOCIETY_HOME": str(daemon.home), **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    # Until the daemon has seen them go, it could grant the next test's step to one of their workers.
    eventually(lambda: not daemon.client.get_status()["concurrency"])
