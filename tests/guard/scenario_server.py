"""A stdio server with the tools, prompts and resources that the conformance suite's server scenarios ask for."""

import json
import sys

REVISION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = {
    "tools": {},
    "prompts": {},
    "resources": {"subscribe": True},
    "logging": {},
    "completions": {},
}
INFO = {"name": "scenarios", "version": "1"}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}


class Refusal(Exception):
    """With a JSON-RPC error's code, message and data."""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"type": "text", "text": words}


def embedded(uri="test://embedded-resource"):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


def form(**fields):
    params = {"message": "Well?", "requestedSchema": {"type": "object", "properties": fields}}
    return {"method": "elicitation/create", "params": params}


NAME = form(name={"type": "string"})
ROOTS = {"method": "roots/list", "params": {}}
SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": text("Well?")}], "maxTokens": 9},
}
DEFAULTS = form(
    name={"type": "string", "default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)


def answering(*content, **fields):
    return lambda _: {"content": content, **fields}


def asking(request):
    """By a request of the server's own, as revisions with a handshake have it."""

    def run(_):
        send(id="own", **request)
        return {"content": [text(sys.stdin.readline())]}

    return run


def in_rounds(*rounds, has_state=True):
    """By results, as stateless revisions have it. Each round names its requests."""

    def run(params):
        state, answers = params.get("requestState", "0"), params.get("inputResponses")
        if not state.isdigit() or int(state) >= len(rounds):
            raise Refusal(-32602, "The state was changed.", None)
        step = int(state) + (isinstance(answers, dict) and answers.keys() >= rounds[int(state)].keys())
        if step == len(rounds):
            return {"content": [text("state-ok")], "messages": [{"role": "user", "content": text("Done.")}]}
        result = {"resultType": "input_required", "inputRequests": rounds[step]}
        return result | ({"requestState": str(step)} if has_state else {})

    return run


def logging(_):
    for step in range(3):
        send(method="notifications/message", params={"level": "info", "data": f"Step {step}."})
    return {"content": [text("Done.")]}


def progressing(params):
    for progress in (0, 50, 100):
        token = params["_meta"]["progressToken"]
        send(method="notifications/progress", params={"progressToken": token, "progress": progress})
    return {"content": [text("Done.")]}


def task(status, **fields):
    time = "2026-01-01T00:00:00Z"
    return {
        "taskId": "1",
        "status": status,
        "createdAt": time,
        "lastUpdatedAt": time,
        "ttlMs": 9000,
        **fields,
    }


def saying(*contents):
    return lambda _: {"messages": [{"role": "user", "content": content} for content in contents]}


TOOLS = {
    "test_simple_text": answering(text("Simple.")),
    "test_image_content": answering(IMAGE),
    "test_audio_content": answering(AUDIO),
    "test_embedded_resource": answering(embedded()),
    "test_multiple_content_types": answering(text("Three kinds."), IMAGE, embedded()),
    "test_error_handling": answering(text("It failed."), isError=True),
    "test_tool_with_logging": logging,
    "test_tool_with_progress": progressing,
    "test_sampling": asking(SAMPLE),
    "test_elicitation": asking(NAME),
    "test_elicitation_sep1034_defaults": asking(DEFAULTS),
    "test_input_required_result_elicitation": in_rounds({"user_name": NAME}, has_state=False),
    "test_input_required_result_sampling": in_rounds({"capital_question": SAMPLE}, has_state=False),
    "test_input_required_result_list_roots": in_rounds({"client_roots": ROOTS}, has_state=False),
    "test_input_required_result_request_state": in_rounds({"confirm": form(ok={"type": "boolean"})}),
    "test_input_required_result_multiple_inputs": in_rounds({"a": NAME, "b": SAMPLE, "c": ROOTS}),
    "test_input_required_result_multi_round": in_rounds({"step1": NAME}, {"step2": NAME}),
    "test_input_required_result_tampered_state": in_rounds({"confirm": NAME}),
    "test_input_required_result_capabilities": in_rounds({"sample": SAMPLE}),
    "test_streaming_elicitation": in_rounds({"user_name": NAME}),
    "slow_compute": lambda _: task("working", resultType="task"),
    # The scenarios for these are not met. They are listed so that the guard passes their calls on.
    **dict.fromkeys(
        [
            *("greet", "confirm_delete", "failing_job", "multi_input", "protocol_error_job"),
            *("test_logging_tool", "test_missing_capability", "test_reconnection", "test_tool_with_task"),
            *("test_trigger_prompt_change", "test_trigger_tool_change"),
        ],
        answering(text("Hello, World!")),
    ),
}
PROMPTS = {
    "test_simple_prompt": saying(text("Simple.")),
    "test_prompt_with_arguments": lambda params: saying(text(str(params["arguments"])))(params),
    "test_prompt_with_embedded_resource": saying(embedded()),
    "test_prompt_with_image": saying(IMAGE),
    "test_input_required_result_prompt": in_rounds({"user_context": NAME}, has_state=False),
}
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static."},
    "test://static-binary": {"mimeType": "image/png", "blob": "AAAA"},
    "test://template/123/data": {"mimeType": "text/plain", "text": "Data for 123."},
}


def named(things, key, params):
    if params.get(key) not in things:
        raise Refusal(-32602, "There is no such thing.", {key: params.get(key)})
    return things[params[key]]


def described(name, **fields):
    return {"name": name, "description": "For one scenario.", **fields}


METHODS = {
    "initialize": lambda _: {
        "protocolVersion": "2025-11-25",
        "capabilities": CAPABILITIES,
        "serverInfo": INFO,
    },
    "server/discover": lambda _: {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES},
    "tools/list": lambda _: {"tools": [described(name, inputSchema={"type": "object"}) for name in TOOLS]},
    "tools/call": lambda params: named(TOOLS, "name", params)(params),
    "prompts/list": lambda _: {"prompts": [described(name) for name in PROMPTS]},
    "prompts/get": lambda params: named(PROMPTS, "name", params)(params),
    "resources/list": lambda _: {"resources": [described(uri, uri=uri) for uri in RESOURCES]},
    "resources/templates/list": lambda _: {
        "resourceTemplates": [described("data", uriTemplate="test://template/{id}/data")]
    },
    "resources/read": lambda params: {
        "contents": [{"uri": params["uri"], **named(RESOURCES, "uri", params)}]
    },
    "tasks/get": lambda _: task("completed", result={"content": [text("Done.")]}),
    "completion/complete": lambda _: {"completion": {"values": []}},
    **dict.fromkeys(
        ["ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"], lambda _: {}
    ),
}


def result_of(method, params):
    if method not in METHODS:
        raise Refusal(-32601, "There is no such method.", None)
    result = METHODS[method](params)
    if REVISION not in params.get("_meta", {}):
        return result
    is_cached = method.endswith(("/list", "/read", "/discover"))
    return {
        "resultType": "complete",
        **({"ttlMs": 0, "cacheScope": "private"} if is_cached else {}),
        **result,
    }


while line := sys.stdin.readline():
    request = json.loads(line)
    if "id" in request:
        try:
            send(id=request["id"], result=result_of(request["method"], request.get("params", {})))
        except Refusal as refusal:
            send(id=request["id"], error=dict(zip(("code", "message", "data"), refusal.args, strict=True)))
