"""The four model APIs that the clients speak, as far as a scripted model needs them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolUse:
    """A call in the client's own words."""

    name: str
    arguments: Json
    namespace: str | None = None


@dataclass(frozen=True)
class Wire:
    # Part of the path of a request for a streamed answer.
    path: str
    # The key of a request's list of turns.
    turns: str
    # The tool results in a turn, by the id of their call.
    results: Callable[[Json], Json]
    # The events that make a call with this id, or with no call end the conversation.
    events: Callable[[str, ToolUse | None], list[Json]]
    ending: str = ""

    def stream(self, call_id: str, use: ToolUse | None) -> str:
        def framed(event: Json) -> str:
            name = f"event: {event['type']}\n" if "type" in event else ""
            return f"{name}data: {json.dumps(event)}\n\n"

        return "".join(map(framed, self.events(call_id, use))) + self.ending


def messages_results(turn: Json) -> Json:
    blocks = turn["content"] if isinstance(turn["content"], list) else []
    return {block["tool_use_id"]: block.get("content") for block in blocks if block["type"] == "tool_result"}


def messages_events(call_id: str, use: ToolUse | None) -> list[Json]:
    if use:
        block: Json = {"type": "tool_use", "id": call_id, "name": use.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(use.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "mock"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if use else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses_results(turn: Json) -> Json:
    return {turn["call_id"]: turn["output"]} if turn.get("type") == "function_call_output" else {}


def responses_events(call_id: str, use: ToolUse | None) -> list[Json]:
    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "done"}],
    }
    if use:
        item = {"type": "function_call", "call_id": call_id, "name": use.name, "namespace": use.namespace}
        item["arguments"] = json.dumps(use.arguments)
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def chat_results(turn: Json) -> Json:
    return {turn["tool_call_id"]: turn["content"]} if turn["role"] == "tool" else {}


def chat_events(call_id: str, use: ToolUse | None) -> list[Json]:
    delta: Json = {"role": "assistant", "content": "done"}
    if use:
        function = {"name": use.name, "arguments": json.dumps(use.arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if use else "stop"}]},
    ]


def gemini_results(turn: Json) -> Json:
    responses = [part["functionResponse"] for part in turn["parts"] if "functionResponse" in part]
    return {response["id"]: response["response"] for response in responses}


def gemini_events(call_id: str, use: ToolUse | None) -> list[Json]:
    part = (
        {"functionCall": {"id": call_id, "name": use.name, "args": use.arguments}}
        if use
        else {"text": "done"}
    )
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def is_model_turn(turn: Json) -> bool:
    return turn.get("role") in ("assistant", "model") or turn.get("type") == "function_call"


MESSAGES = Wire("/v1/messages", "messages", messages_results, messages_events)
RESPONSES = Wire("/v1/responses", "input", responses_results, responses_events)
CHAT = Wire("/v1/chat/completions", "messages", chat_results, chat_events, "data: [DONE]\n\n")
GEMINI = Wire(":streamGenerateContent", "contents", gemini_results, gemini_events)
