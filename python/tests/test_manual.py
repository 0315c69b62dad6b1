"""The samples in docs/python.md, as they are printed."""

import re

from support import PATIENCE, ROOT, eventually, finished, summon

MANUAL = (ROOT / "docs/python.md").read_text("utf-8")
SAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
SYNC, ASYNC, REVIEW, FILES = (code.replace('home="./agent"', "") for code in SAMPLES)


def test_the_first_sample_prints_what_the_manual_shows(client, program):
    printed, errors = program(SYNC).communicate(timeout=PATIENCE)
    assert f"```text\n{printed}```" in MANUAL, errors


def test_the_async_sample_asks(client, program):
    program(ASYNC)
    chain_id = summon(client, "a")
    client.answer(eventually(client.list_questions)[0]["id"], "SQLite")
    assert finished(client, chain_id)["steps"][0]["result"]["memo"] == "It uses SQLite."


def test_the_files_sample_reads_and_delivers_a_file(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = {"client": client, "plot": lambda path: path}
    exec(FILES, sample)
    data = {"artifacts": [{"artifact_type": "data", "content": "1,2\n"}]}
    client.work(lambda step, context: sample["handler"](step, context) if step["inputs"] else data)
    steps = [{"step_id": "a", "description": "Count."}, {"step_id": "b", "description": "Plot.", "depends_on": ["a"]}]
    chain = finished(client, client.summon(goal="Test", steps=steps)["chain_id"])
    assert chain["steps"][1]["result"]["artifacts"][0]["content"] == "1,2\n"


def test_the_review_sample_does_a_task_and_approves_it(client):
    sample = {}
    exec(REVIEW, sample)
    client.work(sample["handler"])
    steps = [
        {"step_id": "a", "description": "Count.", "output": {"type": "object", "required": ["total"]}},
        {"step_id": "b", "description": "Check.", "kind": "review", "depends_on": ["a"]},
    ]
    chain = finished(client, client.summon(goal="Test", steps=steps, allow_self_review=True)["chain_id"])
    assert (chain["status"], chain["steps"][0]["result"]["output"]) == ("completed", {"total": 3})
