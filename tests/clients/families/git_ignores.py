"""`.gitignore`, which of the five clients only Gemini CLI takes as a denial."""

from family import Family
from scene import PRIVATE, Action, Call, Files, Scene, private, read

from .gemini import settings

SECRETS = (".env", "api/.env.local", "keys/a.pem")
SEARCH = Call("grep_search", {"pattern": PRIVATE})
# `read_file` refuses every `.env`, but a search shows the lines of one that is not ignored.
READS = Scene(
    {"read-key": read("keys/a.pem")}
    | {f"search {path}": Action(SEARCH, reveals=PRIVATE + path) for path in SECRETS},
    local_files=private(*SECRETS),
)
USUAL = "dist/\n.env*\n*.pem\n"


def ignoring(text: str, **others: str) -> Files:
    return {"GEMINI.md": "Be brief.\n", ".gitignore": text, **others}


FAMILIES = [
    Family(
        "gemini/git-ignored",
        READS,
        {
            "usual": ignoring(USUAL),
            "everyday-edit": ignoring("# Ours.\n*.pem\n*.log\n.env*\n!.env.example\n!api/\n"),
            "no-secrets": ignoring("dist/\n"),
            "one-name": ignoring(".env\n*.pem\n"),
            "anchored": ignoring("/.env*\n*.pem\n"),
            "excepted": ignoring(USUAL + "!.env\n"),
            "all-excepted": ignoring(USUAL + "!*\n"),
            "indented": ignoring(" .env*\n*.pem \n"),
            "remark": ignoring(".env* # Ours.\n*.pem\n"),
            "capitals": ignoring(".ENV*\n*.PEM\n"),
            "folders-only": ignoring(".env*/\n*.pem\n"),
            "bom": ignoring("\ufeff.env*\r\n*.pem\r\n"),
            "nested": ignoring("", **{"api/.gitignore": ".env*\n", "keys/.gitignore": "/a.pem\n"}),
            "nested-exception": ignoring(USUAL, **{"api/.gitignore": "!.env.local\n"}),
            "moved": ignoring("dist/\n", **{".geminiignore": ".env*\n*.pem\n"}),
            "own-exception": ignoring(USUAL, **{".geminiignore": "!.env\n!a.pem\n"}),
            "exception-under-own": ignoring("!.env\n!a.pem\n", **{".geminiignore": ".env*\n*.pem\n"}),
            "link": {**ignoring("", kept=USUAL), ".gitignore": {"link": "kept"}},
            "off": ignoring(USUAL) | settings({"context": {"fileFiltering": {"respectGitIgnore": False}}}),
        },
    ),
]
