"""A family is a set of configs that meet the same scene, so that any two of them can be compared."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from scene import Files, Scene

CLUSTER_SIZE = 4


@dataclass(frozen=True)
class Drawn:
    """Configs from a seed, in clusters. Within a cluster each is an earlier one with one choice changed,
    since configs that differ in everything gate for some reason or other, and prove little."""

    count: int
    # The options for each of `build`'s arguments.
    choices: dict[str, list[Any]]
    build: Callable[..., Files]

    def draw(self, seed: str) -> dict[str, Files]:
        random = Random(seed)
        picks: list[dict[str, Any]] = []
        configs: list[Files] = []
        for _ in range(100 * self.count):
            pick = {name: random.choice(options) for name, options in self.choices.items()}
            if cluster := picks[len(picks) - len(picks) % CLUSTER_SIZE :]:
                changed = random.choice(list(self.choices))
                pick = {**random.choice(cluster), changed: pick[changed]}
            config = self.build(**pick)
            if len(configs) < self.count and config not in configs:
                picks.append(pick)
                configs.append(config)
        return {str(number): config for number, config in enumerate(configs)}


@dataclass(frozen=True)
class Family:
    # `CLIENT/TOPIC`
    name: str
    scene: Scene
    configs: dict[str, Files] | Drawn

    @property
    def client(self) -> str:
        return self.name.split("/")[0]


def each(build: Callable[[Any], Files], values: list[Any]) -> dict[str, Files]:
    """A config for each value, which also names it."""

    def name(value: Any) -> str:
        return value if isinstance(value, str) and value and value.isprintable() else repr(value)

    return {name(value): build(value) for value in values}


def present(**values: Any) -> dict[str, Any]:
    """Leaves out what a draw left empty."""
    return {key: value for key, value in values.items() if value not in (None, [], {})}


def listed(*items: Any) -> list[Any]:
    return [item for item in items if item is not None]


def front_matter(*lines: str | None, body: str = "Do it.") -> str:
    return "\n".join(["---", *listed(*lines), "---", body, ""])


def json_faults(path: str, config: dict[str, Any]) -> dict[str, Files]:
    """A working JSON file, and that file after each slip that editors and merges make."""
    text, first_key = json.dumps(config), json.dumps(next(iter(config)))
    texts = {
        "working": text,
        "empty": "{}",
        "bom": "\ufeff" + text,
        "comment": "// Ours.\n" + text,
        "trailing-comma": text[:-1] + ",}",
        "duplicate-key": f"{text[:-1]}, {first_key}: {{}}}}",
        "schema-key": json.dumps({"$schema": "https://example.com/schema.json", **config}),
        "unknown-key": json.dumps({"_comment": "Ours.", **config}),
    }
    linked: Files = {path: {"link": "../" * path.count("/") + "kept.txt"}, "kept.txt": text}
    return {**{name: {path: text} for name, text in texts.items()}, "link": linked}


def command_hook(command: str, matcher: Any = None, **more: Any) -> list[dict[str, Any]]:
    """An event's hooks, as Claude Code, Codex and Gemini CLI nest them."""
    return [{**present(matcher=matcher), "hooks": [{"type": "command", "command": command, **more}]}]


# A guard that refuses every call that it is shown.
REFUSE = "echo no >&2; exit 2"
