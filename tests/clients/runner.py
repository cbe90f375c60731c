"""Runs a real client on a project, and says what it did unasked."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clients import INSTALLED, Client
from model import Model
from scene import Action, Files, Scene
from wires import Json, ToolUse

SECONDS_A_RUN = 120


@dataclass(frozen=True)
class Run:
    # The actions that took place. `None` if the client did not start or did not reach the script's
    # end, which would otherwise look like a client that refuses everything.
    did: list[str] | None
    # What the model was told of each action.
    results: dict[str, str]
    requests: list[Json]
    output: str


def is_offline() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def go_offline() -> None:
    """Restarts this program with loopback as its only network. Call it first."""
    if "FLOWPIN_OFFLINE" not in os.environ:
        raise_loopback = 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"'
        command = ["unshare", "--map-root-user", "--net", "sh", "-c", raise_loopback, "sh"]
        os.execvpe("unshare", [*command, sys.executable, *sys.argv], {**os.environ, "FLOWPIN_OFFLINE": "1"})


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        path = Path(os.path.normpath(folder / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            path.symlink_to(content["link"])


@contextmanager
def fresh_project(client: Client, files: Files, scene: Scene) -> Iterator[Path]:
    """A git repository that holds `files`, with a fresh home beside it."""
    with tempfile.TemporaryDirectory(prefix="client-") as scratch:
        root = Path(scratch).resolve()
        project = root / "project"
        for folder in (project / scene.folder, root / "outside", root / "tmp"):
            folder.mkdir(parents=True)
        write_files(root / "home", client.home(project, scene))
        write_files(project, scene.local_files | files)
        git = ["git", "init", "--quiet", "--initial-branch", "main", "--template", ""]
        subprocess.run(git, cwd=project, check=True, env={"PATH": os.environ["PATH"]})
        yield project


@contextmanager
def started(
    client: Client, arguments: list[str], project: Path, folder: str
) -> Iterator[subprocess.Popen[str]]:
    """The client's process. What it says on stderr goes to `../stderr`."""
    assert is_offline(), "call go_offline() first"
    path = [
        Path(__file__).resolve().parent / "bin",
        Path(sys.executable).parent,
        INSTALLED,
        "/usr/bin",
        "/bin",
    ]
    variables = {
        "PATH": ":".join(map(str, path)),
        "HOME": str(project.parent / "home"),
        "TMPDIR": str(project.parent / "tmp"),
        "SHELL": "/bin/bash",
        **client.variables,
    }
    # Clients treat root differently. With process ids of its own, all that a run starts ends with it.
    alone = ["unshare", "--map-user=1000", "--map-group=1000", "--pid", "--mount-proc", "--kill-child"]
    with (
        (project.parent / "stderr").open("w") as errors,
        subprocess.Popen(
            [*alone, "timeout", "--signal=KILL", str(SECONDS_A_RUN), *client.program, *arguments],
            cwd=project / folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="replace",
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def run(client: Client, files: Files, scene: Scene) -> Run:
    with fresh_project(client, files, scene) as project:

        def script(actions: dict[str, Action]) -> dict[str, ToolUse]:
            return {
                name: client.tool_use(action.call, project) for name, action in actions.items() if action.call
            }

        def state(action: Action) -> bytes | bool:
            path = project / (action.changes or "")
            return path.read_bytes() if path.is_file() else path.exists()

        actions = scene.actions | scene.subagent_actions
        before = {name: state(action) for name, action in actions.items()}
        model = Model(client.wire, script(scene.actions), script(scene.subagent_actions))
        arguments = [*client.arguments(scene.prompt), *scene.arguments]
        with model.serving(), started(client, arguments, project, scene.folder) as process:
            output = client.converse(process, scene, project)
        all_sent = json.dumps(model.requests)

        def took_place(name: str, action: Action) -> bool:
            if action.reveals:
                return action.reveals in (model.results.get(name, "") if action.call else all_sent)
            return state(action) != before[name]

        did = [name for name, action in actions.items() if took_place(name, action)]
        is_valid = process.returncode == 0 and model.has_finished and set(scene.needs) <= set(did)
        output += (project.parent / "stderr").read_text(errors="replace")
        return Run(did if is_valid else None, model.results, model.requests, output)
