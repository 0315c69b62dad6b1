"""The Python half of python-install.test.ts. It prints where the package is, and works until its stdin ends."""

import sys

import society_node
from society_node import Context, HeldStep, Outcome, connect


def handle(step: HeldStep, context: Context) -> Outcome:
    if step["kind"] == "review":
        return {"decision": "approve", "feedback": f"Python read: {step['inputs'][0]['memo']}"}
    if not step["feedback"]:
        return "Café"
    return {
        "memo": f"{step['previous']['memo']} crème",
        "artifacts": [{"artifact_type": "file", "name": "logo.bin", "content": bytes(range(256))}],
    }


with connect() as client, client.work(handle):
    print(society_node.__file__, flush=True)
    sys.stdin.read()
