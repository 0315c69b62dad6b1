import gc
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest
from support import PATIENCE, eventually, finished, lasting_port, refusal, summon

from society_node import _engine, _watchdog, connect


@contextmanager
def other_program(port=0):
    """A server that is no daemon. It gives its URL, and the headers of every request that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(str(self.headers).lower())
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"run": "1", "proof": "none"}')

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def next_status(events):
    return next(event["status"] for event in events if event["type"] == "connection")


def test_with_no_daemon_it_says_how_to_start_one(tmp_path, monkeypatch):
    home = tmp_path / "my agent"
    error = refusal(lambda: connect(home=home))
    assert error.code == "no_daemon"
    assert error.message == f"No daemon is running in {home}. Start one: society-node start --home '{home}'"
    monkeypatch.setenv("SOCIETY_HOME", str(home))
    assert refusal(connect).message.endswith("Start one: society-node start")


def test_a_copy_of_a_home_does_not_lead_to_the_originals_daemon(daemon, tmp_path):
    for name in ("api.json", "api-token"):
        shutil.copy(daemon.home / name, tmp_path)
    assert refusal(lambda: connect(tmp_path)).code == "no_daemon"


@pytest.mark.parametrize(
    "options",
    [
        {"url": "http://127.0.0.1:1"},
        {"url": "http://127.0.0.1:1", "token": "a", "home": "agent"},
        {"url": "http://example.invalid:1", "token": "a"},
        {"url": "http://127.0.0.1:1@example.invalid", "token": "a"},
        {"home": ""},
        {"token": ""},
        {"token": "two\nlines"},
        {"reconnect_ms": -1},
    ],
)
def test_wrong_options_are_refused(options, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIETY_HOME", str(tmp_path))
    assert refusal(lambda: connect(**options)).code == "invalid_input"


def test_a_scoped_token_does_only_what_it_may_until_it_is_revoked(daemon, client):
    assert refusal(lambda: connect(url=daemon.url, token="wrong")).code == "not_authorized"
    with connect(daemon.home, token=client.create_token(scope="read")["token"]) as reader:
        assert refusal(lambda: reader.work(print)).code == "not_authorized"
    token = client.create_token(scope="work")
    with connect(url=daemon.url, token=token["token"]) as limited:
        assert refusal(lambda: summon(limited, "a")).code == "not_authorized"
        worker = limited.work(lambda step, context: "Done.")
        assert finished(client, summon(client, "a"))["status"] == "completed"
        client.revoke_token(id=token["id"])
        assert refusal(worker.wait).code == "not_authorized"


def test_no_request_goes_through_a_proxy(daemon, monkeypatch):
    with other_program() as (url, requests):
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        with connect(daemon.home) as client:
            assert client.list_rooms()
        assert requests == []


def test_a_client_that_is_dropped_closes_unless_it_has_a_worker(daemon, client):
    worker = connect(daemon.home).work(lambda step, context: "Done.")
    dropped = connect(daemon.home)._engine
    gc.collect()
    eventually(lambda: dropped not in _engine._open_engines)
    assert finished(client, summon(client, "a"))["status"] == "completed"
    worker.stop()


def test_workers_waits_and_events_follow_a_daemon_to_a_new_port(start_daemon):
    daemon = start_daemon("--api-port", lasting_port())
    seen = Queue()

    def handler(step, context):
        if step["attempt"] == 1:
            seen.put("held")
            seen.put(refusal(lambda: context.sleep(PATIENCE)).code)
        return f"Attempt {step['attempt']}"

    with (
        ThreadPoolExecutor() as pool,
        connect(daemon.home, reconnect_ms=PATIENCE * 1000) as client,
        connect(daemon.home, reconnect_ms=0) as impatient,
    ):
        events, short = client.events(), impatient.events()
        client.work(handler)
        waiting = pool.submit(finished, client, summon(client, "a"))
        assert seen.get(timeout=PATIENCE) == "held"
        # Nobody has waited for the process yet, so its ID is still in use.
        daemon.process.kill()
        os.waitid(os.P_PID, daemon.process.pid, os.WEXITED | os.WNOWAIT)
        assert (seen.get(timeout=PATIENCE), next_status(events)) == ("aborted", "lost")
        assert refusal(lambda: list(short)).code == "no_daemon"
        with other_program(daemon.port) as (_, requests):
            assert refusal(client.get_status).code == refusal(lambda: connect(daemon.home)).code == "no_daemon"
            daemon.stop()
            (daemon.home / "api-token").unlink()
            daemon.start("--api-port", "0")
            assert next_status(events) == "restored"
            assert waiting.result(PATIENCE)["steps"][0]["result"]["memo"] == "Attempt 2"
            assert requests == []


def test_at_a_url_the_token_goes_only_to_a_program_that_proves_it_is_the_daemon(start_daemon):
    daemon = start_daemon("--api-port", lasting_port())
    token = daemon.client.create_token(scope="work")["token"]
    with connect(url=daemon.url, token=token, reconnect_ms=PATIENCE * 1000) as client:
        events = client.events()
        client.work(lambda step, context: "Done.")
        daemon.client.stop_daemon()
        daemon.stop()
        assert next_status(events) == "lost"
        with other_program(daemon.port) as (_, requests):
            eventually(lambda: requests)
            assert refusal(client.get_status).code == "no_daemon"
            assert not any("authorization" in headers for headers in requests)
        daemon.start()
        assert next_status(events) == "restored"
        assert finished(daemon.client, summon(daemon.client, "a"))["status"] == "completed"


def test_a_suspended_daemon_is_reported_and_then_used_again(daemon, client, monkeypatch):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
        with monkeypatch.context() as patch:
            patch.setattr(_watchdog, "TICK_SECONDS", 0.01)
            error = refusal(client.get_status)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert error.code == "unavailable"
    assert f"kill -CONT {daemon.process.pid}" in error.message
    assert client.list_rooms()
