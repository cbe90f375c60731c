"""The settings that each client says it has, so that two releases can be compared."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from subprocess import Popen

from clients import PACKAGES, AppServer, Client
from runner import fresh_project, run, started
from scene import Scene
from wires import Json


def keys_of(schema: Json, root: Json, prefix: str = "", seen: tuple[str, ...] = ()) -> Iterator[str]:
    """The dotted path of each property in a JSON Schema. `*` stands for any name or item."""
    reference = schema.get("$ref")
    if reference and reference not in seen:
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        yield from keys_of(target, root, prefix, (*seen, reference))
    for name, part in schema.get("properties", {}).items():
        yield prefix + name
        yield from keys_of(part, root, f"{prefix}{name}.", seen)
    for part in (schema.get("additionalProperties"), schema.get("items")):
        if isinstance(part, dict):
            yield from keys_of(part, root, f"{prefix}*.", seen)
    for keyword in ("anyOf", "oneOf", "allOf"):
        for part in schema.get(keyword, []):
            yield from keys_of(part, root, prefix, seen)


@contextmanager
def subcommand(client: Client, *arguments: str) -> Iterator[Popen[str]]:
    with (
        fresh_project(client, {}, Scene({})) as project,
        started(client, list(arguments), project, ".") as process,
    ):
        yield process


def claude(client: Client) -> Iterable[str]:
    """Its own skill for editing settings sends their schema to the model."""
    request = run(client, {}, Scene({}, prompt="/update-config")).requests[-1]
    text = "".join(block.get("text", "") for block in request["messages"][0]["content"])
    schema, _ = json.JSONDecoder().raw_decode(text, text.index('{\n  "$schema"'))
    return keys_of(schema, schema)


def codex(client: Client) -> Iterable[str]:
    """Only the top level."""
    with subcommand(client, "app-server") as process:
        server = AppServer(process)
        server.open()
        return server.ask("config/read", {})["config"]


def copilot(client: Client) -> Iterable[str]:
    with subcommand(client, "help", "config") as process:
        return re.findall(r"^  `([^`]+)`:", process.communicate()[0], re.MULTILINE)


def gemini(client: Client) -> Iterable[str]:
    """Its variables too, which a project's `.env` can set."""
    reference = PACKAGES / client.package / "bundle/docs/reference/configuration.md"
    return re.findall(r"^- \*\*`([^`\s-][^`\s]*)`\*\*", reference.read_text(), re.MULTILINE)


def opencode(client: Client) -> Iterable[str]:
    with subcommand(client, "generate") as process:
        interface = json.loads(process.communicate()[0])
    return keys_of(interface["components"]["schemas"]["Config"], interface)


PUBLISHED_KEYS: dict[str, Callable[[Client], Iterable[str]]] = {
    read.__name__: read for read in (claude, codex, copilot, gemini, opencode)
}
