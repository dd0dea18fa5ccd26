"""Makes and reads an element with the official Python client, and prints what it saw.

    client.py MODE URL        with OW_API_KEY and OW_API_PIN set
    client.py MODE COMMAND…   the same, over stdio
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main(mode: str, target: list[str]) -> None:
    headers = {"API-Key": os.environ["OW_API_KEY"], "API-Pin": os.environ["OW_API_PIN"]}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = (
            streamable_http_client(target[0], http_client=http)
            if target[0].startswith("http://")
            else StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
        )
        async with Client(transport, mode=mode) as client:
            tools = await client.list_tools()
            new = {"type": "location", "element": {"name": "Ærø"}}
            made = (await client.call_tool("create_element", new)).structured_content
            read = await client.call_tool("get_element", {"type": "location", "id": made["id"]})
            missing = await client.call_tool("get_element", {"type": "law", "id": made["id"]})
            print(json.dumps({
                "version": client.protocol_version,
                "tools": len(tools.tools),
                "element": read.structured_content,
                "refusal": missing.is_error and missing.content[0].text,
            }))


asyncio.run(main(sys.argv[1], sys.argv[2:]))
