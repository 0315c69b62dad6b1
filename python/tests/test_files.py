import asyncio
import os
import random

import pytest
from support import PATIENCE, finished, refusal, summon

from society_node import connect, connect_async

BINARY = random.Random(1).randbytes(700_000)


def result_of(client, *artifacts):
    with client.work(lambda step, context: {"memo": "Done.", "artifacts": artifacts}):
        return finished(client, summon(client, "a", max_retries=0))["steps"][0]["result"]


def tree(top):
    return {
        str(path.relative_to(top)): path.is_file() and (path.read_bytes(), os.access(path, os.X_OK))
        for path in top.rglob("*")
        if not path.is_symlink()
    }


def test_a_later_step_saves_its_inputs_files(client, tmp_path):
    def handler(step, context):
        if step["step_id"] == "make":
            return {"artifacts": [{"artifact_type": "data", "content": BINARY}]}
        return {"output": client.save_artifact(step["inputs"][0]["artifacts"][0]["cid"], tmp_path / "new/data")}

    client.work(handler)
    steps = [
        {"step_id": "make", "description": "Make."},
        {"step_id": "use", "description": "Use.", "depends_on": ["make"]},
    ]
    saved = finished(client, client.summon(goal="Test", steps=steps)["chain_id"])["steps"][1]["result"]["output"]
    assert (saved["size"], saved["path"]) == (len(BINARY), str(tmp_path / "new/data"))
    assert (tmp_path / "new/data").read_bytes() == BINARY


def test_a_folder_keeps_its_shape_and_leaves_out_links(daemon, client, tmp_path):
    site = tmp_path / "site"
    (site / "empty").mkdir(parents=True)
    (site / "é 🙂").mkdir()
    (site / "é 🙂/data").write_bytes(BINARY)
    (site / "nothing").touch()
    (site / "run").write_text("#!/bin/sh\n")
    (site / "run").chmod(0o755)
    (site / "link").symlink_to(site / "run")
    result = result_of(client, {"artifact_type": "site", "path": site})
    [artifact] = result["artifacts"]
    assert (artifact["name"], artifact["kind"]) == ("site", "folder")
    assert result["memo"].endswith('special files are: "site/link".')

    async def save():
        async with connect_async(daemon.home) as other:
            await other.save_artifact(artifact["cid"], tmp_path / "copy")

    asyncio.run(save())
    assert tree(tmp_path / "copy") == tree(site)
    assert refusal(lambda: client.save_artifact(artifact["cid"], site)).code == "invalid_input"
    assert refusal(lambda: client.save_artifact(artifact["cid"], site / "run/below")).code == "storage_failed"
    assert sorted(os.listdir(tmp_path)) == ["copy", "site"]


@pytest.mark.parametrize(
    ("data", "is_text"),
    [(b"", True), ("\ufeffé\r\n".encode(), True), ("é".encode("utf-16"), False), (b"a" * 70_000, False)],
    ids=["empty", "bom", "utf-16", "long"],
)
def test_short_text_is_shown_and_every_byte_is_kept(client, tmp_path, data, is_text):
    (tmp_path / "given").write_bytes(data)
    [artifact] = result_of(client, {"artifact_type": "file", "path": str(tmp_path / "given")})["artifacts"]
    assert ("content" in artifact) == is_text
    client.save_artifact(artifact["cid"], tmp_path / "saved")
    assert (tmp_path / "saved").read_bytes() == data


def test_a_path_that_cannot_be_read_is_named_and_the_step_stays_held(client, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    summon(client, "a")
    client.get_pending_steps(wait_ms=PATIENCE * 1000)
    for name in ("missing", "pipe"):
        artifacts = [{"artifact_type": "file", "path": tmp_path / name}]
        error = refusal(lambda artifacts=artifacts: client.submit_step("a", artifacts=artifacts))
        assert error.code == "invalid_input"
        assert str(tmp_path / name) in error.message
    assert client.submit_step("a", artifacts=[{"artifact_type": "file", "content": BINARY}])["state"] == "accepted"


def test_a_refusal_in_the_middle_of_an_upload_keeps_its_reason(daemon, client, tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.truncate(2**30)
    with connect(daemon.home, token=client.create_token(scope="read")["token"]) as reader:
        error = refusal(lambda: reader.submit_step("a", artifacts=[{"artifact_type": "a", "path": tmp_path / "large"}]))
    assert error.code == "not_authorized"
