"""The committed record of what the clients did. `tests/cli/real_clients.rs` replays it.

A file's first line names the client's version and the scene. Each other line is a config.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clients import CLIENTS
from family import Drawn, Family
from runner import run
from scene import Files

FOLDER = Path(__file__).resolve().parent / "observations"


@dataclass(frozen=True)
class Record:
    """The observations of one family, and for a drawn family of one seed."""

    family: Family
    seed: int

    @property
    def name(self) -> str:
        is_drawn = isinstance(self.family.configs, Drawn)
        return f"{self.family.name}.{self.seed}" if is_drawn else self.family.name

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.name}.jsonl"

    def configs(self) -> dict[str, Files]:
        configs = self.family.configs
        return configs.draw(self.name) if isinstance(configs, Drawn) else configs

    def header(self) -> dict[str, str]:
        """An observation holds for as long as this stays the same."""
        # Empty fields are left out, so that a new field of `Scene` outdates nothing.
        filled = asdict(self.family.scene, dict_factory=lambda fields: [pair for pair in fields if pair[1]])
        scene = hashlib.sha256(json.dumps(filled).encode()).hexdigest()[:12]
        return {"version": CLIENTS[self.family.client].version(), "scene": scene}

    def observe(self) -> None:
        """Runs the configs that no earlier run has answered, and rewrites the file."""
        known = {}
        for path in self.path.parent.glob("*.jsonl"):
            header, *observed = read_lines(path)
            if header == self.header():
                known |= {json.dumps(line["files"]): line["did"] for line in observed}
        lines: list[dict[str, Any]] = [self.header()]
        for name, files in self.configs().items():
            key = json.dumps(files)
            if key not in known:
                known[key] = run(CLIENTS[self.family.client], files, self.family.scene).did
                print(f"{self.name} {name}: {described(known[key])}", flush=True)
            lines.append({"name": name, "did": known[key], "files": files})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".draft")
        draft.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        draft.replace(self.path)


def records_of(family: Family) -> list[Record]:
    """One for each seed that has been observed, or else for seed 1."""
    seeds = [int(path.stem.rsplit(".")[-1]) for path in FOLDER.glob(f"{family.name}.*.jsonl")]
    return [Record(family, seed) for seed in sorted(seeds) or [1]]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def described(did: list[str] | None) -> str:
    return "(did not run)" if did is None else " ".join(did) or "(nothing)"
