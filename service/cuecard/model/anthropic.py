"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Callable

from cuecard.model.api import Block, ErrorReply, ModelApi, ModelEndpoint, ModelReply, ModelRequest

# An error inside a stream has a type, and no status of its own.
_STATUSES = {"overloaded_error": 529, "api_error": 500, "timeout_error": 504, "rate_limit_error": 429}
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Anthropic(ModelApi):
    def __init__(self, endpoint: ModelEndpoint, on_text: Callable[[str], None]) -> None:
        super().__init__(endpoint, on_text)
        self._blocks: list[Block] = []
        self._inputs: dict[int, str] = defaultdict(str)
        self._tokens: dict[str, int] = {}
        self._ending: Block = {}
        self._complete = False

    @property
    def url(self) -> str:
        return f"{self.endpoint.url.rstrip('/').removesuffix('/v1')}/v1/messages"

    @property
    def headers(self) -> dict[str, str]:
        return {"anthropic-version": "2026-10-21", **super().headers}

    def body(self, request: ModelRequest) -> Block:
        optional = {"tools": request.tools, "system": request.system}
        return {
            "model": self.endpoint.name,
            "max_tokens": self.endpoint.max_tokens,
            "stream": True,
            "messages": request.messages,
            **{key: value for key, value in optional.items() if value},
        }

    def read(self, event: Block) -> None:
        match event.get("type"):
            case "error":
                raise ErrorReply(_STATUSES.get(event["error"].get("type"), 400), event)
            case "message_start":
                self._count(event["message"])
            case "content_block_start":
                self._blocks.append(event["content_block"])
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._ending = event["delta"]
                self._count(event)
            case "message_stop":
                self._complete = True

    def reply(self) -> ModelReply | None:
        if not self._complete:
            return None
        stop = self._ending.get("stop_reason") or "end_turn"
        for index, arguments in self._inputs.items():
            if arguments and stop == "tool_use":  # otherwise it may be cut short, and is never run
                self._blocks[index]["input"] = dict(json.loads(arguments))
        refusal = (self._ending.get("stop_details") or {}).get("explanation") or ""
        return ModelReply(self._blocks, stop, sum(self._tokens.values()) or None, refusal)

    def _extend(self, index: int, delta: Block) -> None:
        block = self._blocks[index]
        match delta["type"]:
            case "text_delta":
                block["text"] += delta["text"]
                self.on_text(delta["text"])
            case "thinking_delta":
                block["thinking"] += delta["thinking"]
            case "signature_delta":
                block["signature"] = delta["signature"]
            case "input_json_delta":
                self._inputs[index] += delta["partial_json"]

    def _count(self, holder: Block) -> None:
        """Record the token counts. Each is a running total, so it replaces the one before."""
        usage = holder.get("usage") or {}
        self._tokens |= {name: int(usage[name]) for name in _TOKENS if usage.get(name) is not None}
