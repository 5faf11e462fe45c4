"""Offers the tools over stdio. Their schemas and the checking of their input come from their signatures."""

import asyncio
import inspect
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.base.version import __version__
from infrawise_py.mcp_server.answers import UNTRUSTED
from infrawise_py.mcp_server.tools import Tools

INSTRUCTIONS = (
    "Infrawise gives the real delivery settings of Lambda functions and SQS queues. Call get_consumer_contract before "
    f"you write a handler. A value that is absent was not read: never guess it. {UNTRUSTED}"
)


class _Tool(NamedTuple):
    run: Callable[..., Awaitable[object]]
    arguments: type[msgspec.Struct]
    described: types.Tool


def _tool(name: str, run: Callable[..., Awaitable[object]]) -> _Tool:
    signature = inspect.signature(run)
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in signature.parameters.values()
    ]
    arguments = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
    described = types.Tool(
        name=name,
        description=" ".join((run.__doc__ or "").split()),
        input_schema=_schema(arguments),
        output_schema=_schema(signature.return_annotation),
        annotations=types.ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True),
    )
    return _Tool(run, arguments, described)


def _schema(kind: type) -> dict[str, Any]:
    """The protocol wants an object at the top, where msgspec puts a reference."""
    _, parts = msgspec.json.schema_components([kind])
    top: dict[str, Any] = parts.pop(kind.__name__)
    return top | ({"$defs": parts} if parts else {})


def serve(tools: Tools) -> None:
    offered = {name: _tool(name, run) for name, run in inspect.getmembers(tools, inspect.iscoroutinefunction)}

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.described for tool in offered.values()])

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if (tool := offered.get(params.name)) is None:
                raise unknown_name("tool", params.name, offered)
            arguments = msgspec.convert(params.arguments or {}, tool.arguments, strict=False)
            answer = await tool.run(**msgspec.structs.asdict(arguments))
        except (InfrawiseError, msgspec.ValidationError) as error:
            return _said(str(error), is_error=True)
        except Exception as error:  # Its text could quote a reply.
            return _said(f"Infrawise met a fault of its own ({type(error).__name__}).", is_error=True)
        return _said(msgspec.json.encode(answer).decode(), structured_content=msgspec.to_builtins(answer))

    async def run() -> None:
        server = Server(
            "infrawise",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        sys.stderr.flush()
        os._exit(0)  # The client has gone, so a scan that is still running is of no use.

    asyncio.run(run())


def _said(text: str, **result: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **result)
