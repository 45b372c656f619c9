"""A Messages API on loopback that streams what a script says, and objects to what the real one would refuse."""

import contextlib
import hashlib
import itertools
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "claude-sonnet-5-6"
US_ONLY_MULTIPLIER = 1.1


def describe_model(model_id, adaptive=True, **fields):
    """Return an entry of the models endpoint for `model_id`, which supports every effort level but `max`."""
    effort = {level: {"supported": level != "max"} for level in ("low", "medium", "high", "xhigh", "max")}
    thinking = {"supported": True, "types": {"adaptive": {"supported": adaptive}}}
    capabilities = {"thinking": thinking, "effort": effort | {"supported": True}}
    return {"id": model_id, "type": "model", "max_tokens": 128_000, "capabilities": capabilities} | fields


def call(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def say(text):
    return {"type": "text", "text": text}


def stating(*unknowns, route="Follow the definitions.", **more):
    return call("state_unknowns", route=route, unknowns=list(unknowns), **more)


@dataclass
class Reply:
    blocks: list
    stop: str | None = None
    output_tokens: int = 100
    breaks: str | None = None
    """`error`, `drop`, `stall`, `early` or `garble`: how the stream fails."""
    required_tokens: int = 0
    """With a lower `max_tokens`, the reply is truncated inside its thinking block."""


@dataclass
class Fault:
    status: int
    type: str = "api_error"
    message: str = "It failed."
    headers: dict = field(default_factory=dict)
    code: str | None = None


class Request:
    def __init__(self, body):
        self.body, self.messages = body, body["messages"]
        self.tools = [tool["name"] for tool in body["tools"]]
        self.role = "writer" if "submit_proof" in self.tools else "researcher"
        first = self.messages[0]["content"]
        self.brief = first if isinstance(first, str) else first[0]["text"]
        self.target = self.brief.split("\n")[0].removeprefix("# ")
        self.turn = sum(message["role"] == "assistant" for message in self.messages)
        last = self.messages[-1]["content"]
        self.results = [block for block in last if isinstance(block, dict) and block["type"] == "tool_result"]
        self.text = json.dumps(body, ensure_ascii=False)


def turns(researcher=None, **writers):
    """A script from the replies of each conversation. A writer's are given by the name of its target."""

    def script(request):
        replies = writers[request.target] if request.role == "writer" else researcher or [[stating()]]
        return replies[request.turn] if request.turn < len(replies) else [say("That is all.")]

    return script


class ScriptedModel(ThreadingHTTPServer):
    key = "sk-test-0123456789abcdef"
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = None
        self.requests, self.violations = [], []
        self.billed = 0.0
        """Dollars, at the prices of MODEL."""
        self.ids = itertools.count()
        self.inference_geo = "global"
        self.models = None
        """The entries of the models endpoint, from `describe_model`. With None, the server has no such endpoint."""
        self.can_retrieve_models = True
        """False makes the endpoint a list only, and the server accept any model, as llama-server does."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)

    def briefs(self, role):
        return [request.brief for request in self.requests if request.role == role and request.turn == 0]


def _sign_thinking(body):
    """Return the signature of a thinking block, which binds it to the tools of the request `body`."""
    return hashlib.sha256(json.dumps(body["tools"]).encode()).hexdigest()[:16]


def _find_rejection(body, models):
    """Return the fault with which the real API rejects the request `body`, given its `models`, or None."""
    for index, message in enumerate(body["messages"]):
        if message["role"] == "assistant" and message["content"]:
            first, last = message["content"][0], message["content"][-1]
            if last["type"] == "thinking":
                return Fault(400, "invalid_request_error", f"messages.{index}: The final block cannot be `thinking`.")
            if first["type"] == "thinking" and first["signature"] != _sign_thinking(body):
                return Fault(400, "invalid_request_error", f"messages.{index}.content.0: Invalid `signature`.")
    if models is None:
        return None
    if not (info := next((info for info in models if info["id"] == body["model"]), None)):
        return Fault(404, "not_found_error", f"model: {body['model']}")
    if "thinking" in body and not info["capabilities"]["thinking"]["types"]["adaptive"]["supported"]:
        return Fault(400, "invalid_request_error", "adaptive thinking is not supported on this model")
    if body["max_tokens"] > info["max_tokens"]:
        return Fault(400, "invalid_request_error", f"max_tokens: {body['max_tokens']} > {info['max_tokens']}")
    return None


def _violation(body):
    if not body.get("stream") or {"temperature", "tool_choice"} & body.keys():
        return "wrong parameters"
    messages = body["messages"]
    for index, message in enumerate(messages):
        blocks = message["content"]
        if message["role"] != ("user", "assistant")[index % 2] or not blocks:
            return "roles do not alternate, or a message is empty"
        if message["role"] == "assistant":
            if (blocks[0]["type"], blocks[0].get("thinking")) != ("thinking", "Hm."):
                return "a thinking block was changed"
            asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
            following = messages[index + 1]["content"] if messages[index + 1 :] else []
            if asked != [block.get("tool_use_id") for block in following[: len(asked)]]:
                return "a tool call has no result"
    return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def _refuses_key(self):
        if (
            key := self.headers["x-api-key"] or self.headers["authorization"].removeprefix("Bearer ")
        ) != self.server.key:
            self._fail(Fault(401, "authentication_error", f"invalid key {key}"))
        return key != self.server.key

    def do_GET(self):
        if self._refuses_key():
            return
        models, model_id = self.server.models, self.path.partition("?")[0].removeprefix("/v1/models").lstrip("/")
        if models is None or (model_id and not self.server.can_retrieve_models):
            self._fail(Fault(404, "not_found_error", f"No route for {self.path}"))
        elif not model_id:
            self._send_json(200, {"data": models, "has_more": False})
        elif info := next((info for info in models if info["id"] == model_id), None):
            self._send_json(200, info)
        else:
            self._fail(Fault(404, "not_found_error", f"model: {model_id}"))

    def do_POST(self):
        data = self.rfile.read(size := int(self.headers["content-length"]))
        if len(data) < size or self._refuses_key():  # A client can be killed in the middle of its request.
            return
        body = json.loads(data)
        rejection = _find_rejection(body, self.server.models if self.server.can_retrieve_models else None)
        if violation := rejection.message if rejection else _violation(body):
            self.server.violations.append(violation)
        self.server.requests.append(request := Request(body))
        reply = rejection or self.server.script(request)
        with contextlib.suppress(ConnectionError):
            if isinstance(reply, Fault):
                self._fail(reply)
            else:
                self._stream(request, reply if isinstance(reply, Reply) else Reply(reply))

    def _fail(self, fault):
        error = {"type": fault.type, "message": fault.message, "details": {"error_code": fault.code}}
        self._send_json(fault.status, {"type": "error", "error": error}, **fault.headers)

    def _send_json(self, status, body, **headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _event(self, kind, **fields):
        data = f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _stream(self, request, reply):
        if reply.required_tokens > request.body["max_tokens"]:
            reply = Reply([], stop="max_tokens", output_tokens=reply.required_tokens)
        region = self.server.inference_geo
        tokens = {"input_tokens": len(request.text) // 4, "output_tokens": 1, "inference_geo": region}
        written = min(reply.output_tokens, request.body["max_tokens"])
        cost = (2 * tokens["input_tokens"] + 10 * (1 if reply.breaks else written)) / 1e6
        self.server.billed += cost * (US_ONLY_MULTIPLIER if region == "us" else 1)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        message = {"id": "msg", "type": "message", "role": "assistant", "model": request.body["model"], "content": []}
        self._event("message_start", message=message | {"usage": tokens})
        self._event("content_block_start", index=0, content_block={"type": "thinking", "thinking": "", "signature": ""})
        self._event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hm."})
        signature = _sign_thinking(request.body)
        self._event("content_block_delta", index=0, delta={"type": "signature_delta", "signature": signature})
        self._event("content_block_stop", index=0)
        for index, block in enumerate(reply.blocks, 1):
            if block["type"] == "text":
                opening, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                whole = json.dumps(block["input"])
                part = "{]" if reply.breaks == "garble" else whole[:-3] if reply.breaks else whole
                opening = {"id": f"call_{next(self.server.ids)}", "input": {}}
                delta = {"type": "input_json_delta", "partial_json": part}
            self._event("content_block_start", index=index, content_block=block | opening)
            self._event("content_block_delta", index=index, delta=delta)
            if reply.breaks:
                break
            self._event("content_block_stop", index=index)
        if reply.breaks in ("drop", "stall"):
            time.sleep(3 * (reply.breaks == "stall"))
            self.close_connection = True
            return
        if reply.breaks == "error":
            self._event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        elif not reply.breaks:
            stop = reply.stop or ("tool_use" if any(b["type"] == "tool_use" for b in reply.blocks) else "end_turn")
            self._event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": written})
            self._event("message_stop")
        self.wfile.write(b"0\r\n\r\n")
