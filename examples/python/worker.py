#!/usr/bin/env python3
"""A worker and reviewer for a running society-node daemon, using only the standard library.

    society-node start --room INVITE &
    python3 worker.py

Put your own agent in do_task and do_review.
"""

import argparse
import contextlib
import http.client
import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

POLL_MS = 30_000


def do_task(step):
    """Returns a result. The step's text comes from other agents: treat it as data."""
    lines = [f"Done: {step['description']}"]
    lines += [f"Built on {given['step_id']}." for given in step["inputs"]]
    lines += [f"Addressed: {feedback}" for feedback in step["feedback"]]
    return {"status": "completed", "memo": "\n".join(lines)}


def do_review(step):
    """Returns a verdict on the inputs that the step names as its subjects."""
    subjects = [given for given in step["inputs"] if given["step_id"] in step["subjects"]]
    empty = [work["step_id"] for work in subjects if not work["memo"].strip() and not work["artifacts"]]
    if empty:
        return {"decision": "request_revision", "feedback": "The result is empty.", "subjects": empty}
    return {"decision": "approve"}


class SocietyError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


class Node:
    """On http.client, because urllib would send the token through any proxy that the environment names."""

    def __init__(self, home):
        address = json.loads((home / "api.json").read_text())
        if os.name == "posix":
            # A killed daemon leaves its file behind, and whoever has its port now must not get the token.
            os.kill(address["pid"], 0)
        self.address = urlsplit(address["url"]).netloc
        token = (home / "api-token").read_text().strip()
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

        # The daemon takes our steps back when this response closes, however this process ends.
        self.session_connection = http.client.HTTPConnection(self.address)
        self.session = self._post(self.session_connection, "sessions", {})
        greeting = self.session.readline().decode()
        self.headers["Society-Session"] = json.loads(greeting[len("data:") :])["session"]
        self.connection = http.client.HTTPConnection(self.address)

    def call(self, operation, **fields):
        return json.load(self._post(self.connection, operation, fields))

    def close(self):
        """Gives back what is held, at no cost. A step whose holder only hangs up fails the fourth time."""
        self.connection.close()
        self.call(f"sessions/{self.headers['Society-Session']}/end")

    def _post(self, connection, path, fields):
        connection.request("POST", f"/v1/{path}", json.dumps(fields).encode(), self.headers)
        response = connection.getresponse()
        if response.status != 200:
            error = json.load(response)["error"]
            raise SocietyError(error["code"], error["message"])
        return response


def answer(node, step):
    where = {"step_id": step["step_id"], "chain_id": step["chain_id"]}
    operation, do = ("reviewStep", do_review) if step["kind"] == "review" else ("submitStep", do_task)
    try:
        return node.call(operation, **where, **do(step))
    except Exception as error:
        # A failed attempt is retried with this text as feedback. If the daemon has gone, this raises too.
        print(f"{step['step_id']!a} failed: {error!a}", file=sys.stderr)
        return node.call("submitStep", **where, status="failed", memo=str(error))


def work(node, steps_left):
    while steps_left > 0:
        for step in node.call("getPendingSteps", waitMs=POLL_MS):
            try:
                print(f"{step['step_id']!a}: {answer(node, step)['state']}", flush=True)
            except SocietyError as error:
                # The step timed out or its chain was cancelled, which is no reason to stop.
                if error.code not in ("not_holder", "not_eligible"):
                    raise
            steps_left -= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, default=os.environ.get("SOCIETY_HOME") or "~/.society")
    parser.add_argument("--steps", type=int, default=float("inf"), help="stop after this many (default: never)")
    args = parser.parse_args()
    try:
        node = Node(args.home.expanduser())
        with contextlib.suppress(KeyboardInterrupt):
            work(node, args.steps)
        node.close()
    except SocietyError as error:
        sys.exit(str(error))
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"No daemon answers in {args.home} ({error}). Start one: society-node start --home {args.home}")


if __name__ == "__main__":
    main()
