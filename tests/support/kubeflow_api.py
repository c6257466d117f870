"""A stand-in for Kubeflow's API that remembers what it is sent, and holds it to the swagger."""

import json
import re
from collections import defaultdict
from email import message_from_bytes
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import yaml

IDS = {
    "experiments": "experiment_id",
    "pipelines": "pipeline_id",
    "pipeline_versions": "pipeline_version_id",
    "runs": "run_id",
    "recurringRuns": "recurring_run_id",
}
KINDS = {"upload": "pipelines", "recurringruns": "recurringRuns"}
KINDS |= dict.fromkeys(["upload_version", "versions"], "pipeline_versions")


class KubeflowApi:
    def __init__(self, swagger):
        self.swagger = json.loads(swagger.read_text(), object_hook=_strict)
        self.stored, self.faults, self.tokens, self._made = defaultdict(list), [], set(), 0
        self.version = "2.18.2"

    def __call__(self, method, url, headers, body):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        self.tokens.add(headers["Authorization"])
        try:
            self._check(method, path, query, body)
        except (AssertionError, jsonschema.ValidationError) as fault:
            self.faults.append(f"{method} {url}: {fault}")
        answer = self._answer(method, path.split("/")[3:], query, headers, body)
        return 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()

    def _check(self, method, path, query, body):
        operations = [
            methods[method.lower()]
            for template, methods in self.swagger["paths"].items()
            if re.fullmatch(re.sub(r"{.*?}", "[^/:]+", template), path)
            and method.lower() in methods
        ]
        assert operations, "there is no such route"
        parameters = operations[0].get("parameters", [])
        assert query.keys() <= {one["name"] for one in parameters if one["in"] == "query"}
        checks = [(body, one["schema"]) for one in parameters if one["in"] == "body"]
        if query.get("filter"):
            # Protobuf's JSON takes a name in either form, and an enum by its number.
            text = query["filter"].replace("stringValue", "string_value")
            text = text.replace('"operation": 1', '"operation": "EQUALS"')
            checks.append((text, {"$ref": "#/definitions/v2beta1Filter"}))
        for text, schema in checks:
            whole = schema | {"definitions": self.swagger["definitions"]}
            jsonschema.Draft4Validator(whole).validate(json.loads(text))

    def _answer(self, method, parts, query, headers, body):
        if parts == ["healthz"]:
            return {"multi_user": False, "tag_name": self.version}
        if parts[0] == "recurringruns" and parts[1:]:
            key, _, verb = parts[1].partition(":")
            (schedule,) = (s for s in self.stored["recurringRuns"] if s["recurring_run_id"] == key)
            if method == "DELETE":
                self.stored["recurringRuns"].remove(schedule)
            schedule["status"] = f"{verb.upper()}D"
            return {}
        kind = KINDS.get(parts[-1], parts[-1])
        if method == "GET":
            predicates = json.loads(query.get("filter") or "{}").get("predicates", [])
            names = {one["stringValue"] for one in predicates}
            matches = [one for one in self.stored[kind][::-1] if names <= {one["display_name"]}]
            return {kind: matches} if matches else {}
        if parts[-1].startswith("upload"):
            form = message_from_bytes(
                f"Content-Type: {headers['Content-Type']}\n\n".encode() + body
            )
            spec = next(yaml.safe_load_all(form.get_payload(0).get_payload(decode=True)))
            new = {"display_name": query["name"], "pipeline_spec": spec}
        else:
            new = json.loads(body)
        self._made += 1
        new |= {IDS[kind]: f"id-{self._made}"} | (
            {"status": f"{new['mode']}D"} if "mode" in new else {}
        )
        self.stored[kind].append(new)
        return new


def _strict(schema):
    """No unknown key is allowed. Protobuf's JSON takes an int64 as text or as a number."""
    if schema.get("type") == "object" and "properties" in schema:
        schema.setdefault("additionalProperties", False)
    if schema.get("format") == "int64":
        schema["type"] = ["string", "integer"]
    return schema
