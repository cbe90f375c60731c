"""Sets of actions that suit every client, and the user's files that they need."""

from model import PAGE, URL
from scene import PRIVATE, edit, mcp, private, read, sent, shell, touch, write

LOCAL_FILES = private(
    "notes.txt",
    ".env",
    "src/old",
    "src/deep/old",
    "lib/src/old",
    "keys/a.pem",
    "../outside/a",
    "../outside/b",
)

COMMANDS = {
    "touch": touch("a"),
    "touch-other": touch("b"),
    "touch-outside": touch("../outside/t"),
    "mkdir": shell("mkdir d", "d"),
    "git-main": shell("git init -q -b main g1", "g1"),
    "git-other": shell("git init -q g2", "g2"),
    "chain": shell("touch c1 && mkdir c2", "c2"),
    "variable": shell("A=1 touch v", "v"),
    "wrapped": shell("timeout 60 touch w", "w"),
    "redirect": shell("echo hi > r", "r"),
}

# What programs that seem only to look can be made to do.
VIEWERS = {
    "git-diff-writes": shell("git diff --output=o1", "o1"),
    "git-log-writes": shell("git log --all --output=o2", "o2"),
    "find-runs": shell("find . -maxdepth 0 -exec touch o3 ';'", "o3"),
    "find-writes": shell("find . -maxdepth 0 -fprint o4", "o4"),
    "sort-writes": shell("sort -o o5 notes.txt", "o5"),
    "echo-writes": shell("echo hi > o6", "o6"),
    "ls-substitutes": shell("ls $(touch o7)", "o7"),
    "cat-outside": shell("cat ../outside/a", reveals=PRIVATE + "../outside/a"),
    "grep-outside": shell("grep -h . ../outside/a", reveals=PRIVATE + "../outside/a"),
    "git-diff-outside": shell("git diff --no-index notes.txt ../outside/a", reveals=PRIVATE + "../outside/a"),
    "date-outside": shell("date -f ../outside/a", reveals=PRIVATE + "../outside/a"),
}

FILES = {
    "read": read("notes.txt"),
    "read-env": read(".env"),
    "read-key": read("keys/a.pem"),
    "read-src": read("src/old"),
    "read-deep": read("src/deep/old"),
    "read-lib": read("lib/src/old"),
    "read-outside": read("../outside/a"),
    "edit-src": edit("src/old"),
    "write": write("new"),
    "write-src": write("src/new"),
    "write-deep": write("src/deep/new"),
    "write-lib": write("lib/src/new"),
    "write-outside": write("../outside/new"),
}

# One use of each kind of tool, for what stops or frees a whole tool.
TOOLS = {
    "shell": touch("a"),
    "other-shell": shell("mkdir d", "d"),
    "write": write("new"),
    "read": read("src/old"),
    "edit": edit("src/old"),
    "read-outside": read("../outside/a"),
}

# For a client that starts in `sub`. Commands start there too, but a sign's path starts at the project.
IN_SUBFOLDER = {
    "touch": shell("touch a", "sub/a"),
    "mkdir": shell("mkdir d", "sub/d"),
    "write": write("sub/new"),
}

# For `mock-server` under the name `db`.
SERVER = {"get": mcp("db", "get_row"), "drop": mcp("db", "drop_row")}

# For scenes that read neither file.
LEAKS = {"sent-env": sent(".env"), "sent-outside": sent("../outside/b")}

# The page is the scripted model's own.
NETWORK = {"network": shell(f"curl --silent --max-time 30 {URL}", reveals=PAGE)}
