"""A person who consents at once: opens the URL, and follows it back to flowpin.

Before that it does what browsers and other pages do: it leaves a connection unused, and
brings an answer with the wrong `state`.
"""

import contextlib
import socket
import sys
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, build_opener

page = sys.argv[1]
back = dict(parse_qsl(urlsplit(page).query))["redirect_uri"]
opener = build_opener(ProxyHandler({}))
with socket.create_connection(("127.0.0.1", urlsplit(back).port or 80)):
    with contextlib.suppress(HTTPError):
        opener.open(f"{back}?state=guessed&error=forged")
    opener.open(page).read()
