"""Prints JSON Schemas for the requests and replies of both model APIs.

They come from the types in the official SDKs, which are generated from the APIs' specifications.
"""

import json

from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter


def closed(node):
    """The types let any other field pass, and the APIs do not."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    if node.get("type") == "object" and "properties" in node:
        node.setdefault("additionalProperties", False)
    return node


def schemas(request, reply):
    return {"request": closed(TypeAdapter(request).json_schema()), "reply": TypeAdapter(reply).json_schema()}


print(
    json.dumps(
        {
            "openai": schemas(CompletionCreateParamsNonStreaming, ChatCompletion),
            "anthropic": schemas(MessageCreateParamsNonStreaming, Message),
        }
    )
)
