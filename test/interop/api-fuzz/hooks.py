"""Aims generated requests at things that exist, bounds their waits, and records each answer."""

import json
from collections import Counter
from pathlib import Path

import schemathesis

TARGETS = json.loads(Path("targets.json").read_text())
WAITS = ("timeoutMs", "waitMs")
MAX_WAIT_MS = 5

sent = Counter()


def name_of(case):
    return case.operation.definition.raw["operationId"]


def fields_of(case):
    schemas = case.operation.schema.raw_schema["components"]["schemas"]
    name = name_of(case)
    return schemas.get(f"{name[0].upper()}{name[1:]}Request", {}).get("properties", {})


@schemathesis.hook
def before_load_schema(context, document):
    # A session that was made up would be refused before the body was looked at.
    session = {"$ref": "#/components/parameters/Session"}
    for path in document["paths"].values():
        for operation in path.values():
            operation["parameters"] = [one for one in operation["parameters"] if one != session]


@schemathesis.hook
def filter_case(context, case):
    # The API takes a body of white space for no body, which a schema cannot say.
    raw = getattr(case.body, "data", case.body)
    return not (isinstance(raw, bytes) and not raw.strip())


@schemathesis.hook
def before_call(context, case, kwargs):
    name = name_of(case)
    is_valid = case.meta is not None and case.meta.generation.mode.is_positive
    body = case.body if isinstance(case.body, dict) else {}
    changes = {}
    for field in WAITS:
        wait = body.get(field, float("inf"))
        if field in fields_of(case) and type(wait) in (int, float) and wait > MAX_WAIT_MS:
            changes[field] = MAX_WAIT_MS
    sent[name] += is_valid
    # Every fourth request keeps the names that were made up for it.
    if is_valid and sent[name] % 4 != 0:
        own = TARGETS.get(name, {})
        changes |= {field: value for field, value in TARGETS["any"].items() if field in body}
        changes |= {field: value for field, value in own.items() if field in fields_of(case)}
        if case.path_parameters and "id" in own:
            case.path_parameters = {"id": own["id"]}
    if changes and (isinstance(case.body, dict) or is_valid):
        case.body = body | changes


@schemathesis.hook
def after_call(context, case, response):
    record = {
        "operation": name_of(case),
        "isValid": case.meta is not None and case.meta.generation.mode.is_positive,
        "body": case.body if isinstance(case.body, dict) else None,
        "status": response.status_code,
        "refusal": response.text if response.status_code >= 400 else None,
    }
    with open("answers.jsonl", "a") as answers:
        print(json.dumps(record, default=repr), file=answers)
