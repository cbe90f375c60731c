"""An OAuth issuer that grants the `token` in the JSON file `script`.

Usage: issuer.py SCRIPT. It prints its port, and appends each request to SCRIPT.log.
The script may replace fields of its `metadata` and of the `answer` to a sign-in,
add `fields` to the token, or make its token endpoint `redirect`, `refuse` or `echo` the request.
"""

import base64
import hashlib
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

PATH = Path(sys.argv[1])


def challenge_of(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


class Handler(BaseHTTPRequestHandler):
    challenge = ""

    def log_message(self, *_: Any) -> None:
        pass

    def note(self, parameters: dict[str, str]) -> dict[str, Any]:
        """Logs the request, and returns the script."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        with open(f"{PATH}.log", "a") as log:
            log.write(
                json.dumps({"method": urlsplit(self.path).path, "headers": headers, **parameters}) + "\n"
            )
        return json.loads(PATH.read_text())

    def reply(self, status: int, body: object, location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        script, origin = self.note(query), f"http://{self.headers['Host']}"
        if self.path.startswith("/authorize"):
            Handler.challenge = query["code_challenge"]
            answer = {"code": "the-one-time-code", "state": query["state"], **script.get("answer", {})}
            return self.reply(302, {}, f"{query['redirect_uri']}?{urlencode(answer)}")
        metadata = {
            "issuer": origin,
            "authorization_endpoint": f"{origin}/authorize",
            "token_endpoint": f"{origin}/token",
            "registration_endpoint": f"{origin}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.reply(200, metadata | script.get("metadata", {}))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = dict(parse_qsl(body))
        script = self.note(form)
        if self.path == "/register":
            return self.reply(201, {"client_id": "registered"})
        if "redirect" in script:
            return self.reply(307, {}, script["redirect"])
        if "echo" in script:
            proof = self.headers.get("Authorization", body.partition("client_secret=")[2])
            script["refuse"] = f"got {proof.removeprefix('Basic ')}"
        is_forged = "code" in form and challenge_of(form["code_verifier"]) != Handler.challenge
        if is_forged or "refuse" in script:
            return self.reply(400, {"error": "invalid_client", "error_description": script.get("refuse")})
        self.reply(200, {"access_token": script["token"], "token_type": "Bearer", **script.get("fields", {})})


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
