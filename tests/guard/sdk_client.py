"""Usage: sdk_client.py REVISION COMMAND… Prints what the official Python client is told."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

REVISION, COMMAND, *ARGS = sys.argv[1:]


async def answer(_, params):
    print("asked")
    if "old" in params.message:
        return ElicitResult(action="accept", content={"approve": True})
    return ElicitResult(action="decline")


async def main():
    server = StdioServerParameters(command=COMMAND, args=ARGS)
    mode = REVISION if REVISION == "2026-07-28" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        print(client.protocol_version)
        print(*(tool.name for tool in (await client.list_tools()).tools))
        for name, text in [("read", "a"), ("share", "a"), ("count", "a"), ("wipe", "old"), ("wipe", "new")]:
            print((await client.call_tool(name, {"text": text})).content[0].text)


asyncio.run(main())
