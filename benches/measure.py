"""Times flowpin beside `chainweaver check`, `sha256sum` and git, and prints Markdown tables."""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import floods
import history
import largest
import reach
import workloads


def seconds(command: list[str], folder: Path, runs: int, status: int = 0) -> float:
    """The median wall time, which a cold first run does not move. Another status ends the benchmark."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run = subprocess.run(
            command, cwd=folder, check=False, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        times.append(time.perf_counter() - start)
        if run.returncode != status:
            sys.exit(f"{command[0]} in {folder} gave status {run.returncode}: {run.stderr!r}")
    return statistics.median(times)


def peak_mebibytes(command: list[str], folder: Path) -> float:
    # A direct child would count this interpreter's memory, which it has until it starts the program.
    timed = subprocess.run(
        ["time", "-f", "%M", *command], cwd=folder, check=False, capture_output=True, text=True
    )
    return int(timed.stderr.split()[-1]) / 1024


def prepared(folder: Path, *writers: Callable[[Path], None]) -> Path:
    """Generates a project unless an earlier run did."""
    done = folder.with_suffix(".done")
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        for write in writers:
            write(folder)
        done.touch()
        # Writing the files back to disk would take a core from the next measurement.
        os.sync()
    return folder


def flows(count: int, steps: int = workloads.STEPS) -> Callable[[Path], None]:
    return functools.partial(workloads.write_flows, count=count, steps=steps)


def ms(time_taken: float) -> str:
    return f"{time_taken * 1000:,.1f} ms" if time_taken < 0.1 else f"{time_taken * 1000:,.0f} ms"


def against_chainweaver(flowpin: str, work: Path) -> None:
    chainweaver = str(Path(sys.executable).with_name("chainweaver"))
    print(
        "| Flows | Size | flowpin | Peak memory | `chainweaver check` | `sha256sum` | Faster than ChainWeaver |"
    )
    print("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    for count, own_runs, their_runs in [(3, 101, 7), (2000, 31, 3)]:
        folder = prepared(work / f"flows-{count}", flows(count))
        files = sorted(folder.rglob("*.flow.*"))
        size = sum(file.stat().st_size for file in files) / 1e6
        check = [flowpin, "check"]
        own = seconds(check, folder, own_runs)
        theirs = seconds([chainweaver, "check", "."], folder, their_runs)
        hashing = seconds(["sha256sum", *(str(file.relative_to(folder)) for file in files)], folder, own_runs)
        print(
            f"| {count:,} | {size:.2f} MB | {ms(own)} | {peak_mebibytes(check, folder):.0f} MiB "
            f"| {ms(theirs)} | {ms(hashing)} | {theirs / own:.0f}× |",
            flush=True,
        )


def large_repository(work: Path) -> Path:
    write = functools.partial(workloads.write_large_repository, flows=200, other_files=100_000)
    return prepared(work / "large-repository", write)


def ratios(flowpin: str, work: Path) -> None:
    """The two commands take turns, since a shared machine's speed drifts from minute to minute."""
    few, many = (prepared(work / f"flows-{count}", flows(count)) for count in (2000, 20000))
    large = large_repository(work)
    check = [flowpin, "check"]
    hashing = ["sha256sum", *(str(file.relative_to(few)) for file in sorted(few.rglob("*.flow.*")))]
    two_commits = [*check, "--base", "HEAD^", "--head", "HEAD"]
    print("\n| Time of | Divided by that of | Median | Range |\n| --- | --- | ---: | ---: |")
    for names, measured, yardstick in [
        ("2,000 flows | `sha256sum` of them", (check, few), (hashing, few)),
        ("20,000 flows | 2,000 flows", (check, many), (check, few)),
        (
            "Two commits of 100,000 files | `git ls-tree -r`",
            (two_commits, large),
            (["git", "ls-tree", "-r", "HEAD"], large),
        ),
    ]:
        found = [seconds(*measured, runs=3) / seconds(*yardstick, runs=3) for _ in range(7)]
        print(
            f"| {names} | {statistics.median(found):.2f} | {min(found):.2f} to {max(found):.2f} |", flush=True
        )


def with_count(work: Path, write: Callable[..., None], count: int) -> Path:
    return prepared(work / f"{write.__name__}-{count}", functools.partial(write, count=count))


def long_lists(flowpin: str, work: Path) -> None:
    print("\n| Lists that meet | 240 of each | 960 of each | Outcome |\n| --- | ---: | ---: | --- |")
    for name, write, status in [
        ("Links and configs", floods.write_links_and_configs, 2),
        ("Globs and tools", floods.write_globs_and_tools, 0),
        ("Ignores and findings", floods.write_ignores_and_findings, 0),
    ]:
        # A policy has room for about a thousand ignores.
        folders = [with_count(work, write, count) for count in (240, 960)]
        times = [ms(seconds([flowpin, "check"], folder, 5, status)) for folder in folders]
        print(f"| {name} | {' | '.join(times)} | {'refused' if status else 'checked'} |", flush=True)


def wide_reach(flowpin: str, work: Path) -> None:
    print("\n| Within reach | Few | Time | Four times as many |\n| --- | ---: | ---: | ---: |")
    check = [flowpin, "check", "--base-dir", "../base"]
    for name, write, few in [
        ("Packages of a workspace", reach.write_workspaces, 100),
        ("Skills, each linked into three clients", reach.write_linked_skills, 250),
        ("Agent jobs in one workflow", reach.write_agent_jobs, 20),
    ]:
        folders = [with_count(work, write, count) / "head" for count in (few, few * 4)]
        times = [ms(seconds(check, folder, 15)) for folder in folders]
        print(f"| {name} | {few} | {' | '.join(times)} |", flush=True)


def largest_files(flowpin: str, work: Path) -> None:
    print("\n| Change | Time | Peak memory |\n| --- | ---: | ---: |")
    check = [flowpin, "check", "--base-dir", "../base"]
    for name, write, status in [
        ("A flow gains 99,000 unknown keys", largest.write_unknown_keys, 0),
        ("A config gains 20,000 servers", largest.write_servers, 1),
        ("15,000 pinned tools are all replaced", largest.write_replaced_tools, 1),
        ("4 MB of descriptions are all rewritten", largest.write_rewritten_descriptions, 1),
    ]:
        folder = prepared(work / write.__name__, write) / "head"
        time_taken, memory = seconds(check, folder, 3, status), peak_mebibytes(check, folder)
        print(f"| {name} | {ms(time_taken)} | {memory:.0f} MiB |", flush=True)


def long_history(flowpin: str, work: Path) -> None:
    print("\n| Commits | `flowpin log` | Peak memory | `git log --raw` |\n| ---: | ---: | ---: | ---: |")
    for count in (10_000, 40_000):
        folder, log = with_count(work, history.write_history, count), [flowpin, "log"]
        own, theirs = seconds(log, folder, 3), seconds(["git", "log", "--raw"], folder, 3)
        print(f"| {count:,} | {ms(own)} | {peak_mebibytes(log, folder):.0f} MiB | {ms(theirs)} |", flush=True)


def write_clones(root: Path, flags: list[str]) -> None:
    """200 clones of one repository of 5,000 files. Hard links keep them small on disk."""
    origin = root.with_suffix(".origin")
    history.write_history(origin, 1)
    subprocess.run(["git", "clone", "-q", *flags, origin, root / "0"], check=True)
    for number in range(1, 200):
        subprocess.run(["cp", "-al", root / "0", root / str(number)], check=True)


def many_clones(flowpin: str, work: Path) -> None:
    print("\n| 200 of these | `list --allows` | `list --package` |\n| --- | ---: | ---: |")
    for name, flags in [("Checkouts", []), ("Mirrors", ["--mirror"])]:
        folder = prepared(work / name.lower(), functools.partial(write_clones, flags=flags))
        allows = seconds([flowpin, "list", "--allows", "tool3 run x"], folder, 3)
        package = seconds([flowpin, "list", "--package", "@example/db"], folder, 3)
        print(f"| {name} | {ms(allows)} | {ms(package)} |", flush=True)


def other_workloads(flowpin: str, work: Path) -> None:
    pins = functools.partial(workloads.write_pins, servers=50, tools_each=100)
    few_pins = functools.partial(workloads.write_pins, servers=3, tools_each=20)
    large = large_repository(work)
    agent_files = functools.partial(workloads.write_agent_files, skills=2000, rules=5000)
    skills = prepared(work / "agent-files", agent_files) / "head"
    check = [flowpin, "check"]
    print("\n| Workload | Time | Peak memory |\n| --- | ---: | ---: |")
    for name, command, folder in [
        ("3 flows joined to 60 pinned tools", check, prepared(work / "small", few_pins, flows(3))),
        ("5,000 pinned tools on 50 servers", check, prepared(work / "pins", pins)),
        ("2,000 flows joined to those tools", check, prepared(work / "joined", pins, flows(2000))),
        (
            "24 flows of 1,000 steps joined to those tools",
            check,
            prepared(work / "long", pins, flows(24, 1000)),
        ),
        ("2,000 skills and 5,000 rules", check, skills),
        ("The same, with `list`", [flowpin, "list"], skills),
        (
            "The same, with `check` of a change that edits every file",
            [*check, "--base-dir", "../base"],
            skills,
        ),
        ("200 flows alone", check, prepared(work / "flows-200", flows(200))),
        ("Those flows among 100,000 files: `git status`", ["git", "status", "--short"], large),
        ("The same, a one-file change on disk", [*check, "--base", "HEAD^"], large),
        ("The same, as two commits", [*check, "--base", "HEAD^", "--head", "HEAD"], large),
    ]:
        print(
            f"| {name} | {ms(seconds(command, folder, 15))} | {peak_mebibytes(command, folder):.0f} MiB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flowpin", type=Path, help="a release build")
    parser.add_argument(
        "work", type=Path, help="a folder outside any git repository for the generated projects"
    )
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    against_chainweaver(str(arguments.flowpin.resolve()), arguments.work)
    ratios(str(arguments.flowpin.resolve()), arguments.work)
    other_workloads(str(arguments.flowpin.resolve()), arguments.work)
    long_lists(str(arguments.flowpin.resolve()), arguments.work)
    wide_reach(str(arguments.flowpin.resolve()), arguments.work)
    largest_files(str(arguments.flowpin.resolve()), arguments.work)
    long_history(str(arguments.flowpin.resolve()), arguments.work)
    many_clones(str(arguments.flowpin.resolve()), arguments.work)


if __name__ == "__main__":
    main()
