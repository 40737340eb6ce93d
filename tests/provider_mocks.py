"""A loopback server that speaks the OpenAI (chat and responses), Anthropic and Gemini protocols from a script."""

import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-secret-0123456789"
VERSION = "mock-2030-01-01"
CHECK = "Reply with OK."

# For each hosted provider: a model, the variables for its key and its address, and the address's path.
HOSTED = {
    "openai": ("openai:gpt-4o", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "anthropic": ("anthropic:claude-sonnet-4-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""),
    "google": ("google:gemini-2.5-flash", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""),
}


@dataclass
class Say:
    text: str
    finish: str = "stop"  # or "length" or "refusal"
    tokens: tuple[int, int] | None = (100, 20)


@dataclass
class Fail:
    """An HTTP error, in the provider's own form: "key", "model", "rate", "quota", "server" or "request"."""

    kind: str
    message: str = "scripted failure"
    retry_after: int = 0


@dataclass
class Raw:
    body: bytes


HANG, DROP = sentinel("HANG"), sentinel("DROP")


@dataclass
class Call:
    prompt: str
    body: dict
    headers: dict


def advice(*centres, **more):
    """A valid reply with a region at each centre. A described study reads only the centres and the rationales."""
    regions = [{"centre": c, "lengthscale": 0.1, "weight": 0.5, "rationale": "Low values nearby."} for c in centres]
    return json.dumps({"regions": regions, "hypothesis": "One basin.", "confident": False} | more)


class MockProvider:
    """`script(call)` gives text, a Say, a Fail, a Raw, HANG or DROP. `on_check` answers the client's first probe."""

    def __init__(self, script=lambda call: "OK"):
        self.script = script
        self.on_check = Say("OK", tokens=(10, 1))
        self.calls = []  # without the probes
        self.checks = []
        self._ended = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._ended.set()
        self._server.shutdown()
        self._server.server_close()

    def host(self, provider, monkeypatch):
        """Point a hosted provider's SDK here, give it a key, and return its model's name."""
        model, key, address, path = HOSTED[provider]
        monkeypatch.delenv("GEMINI_API_KEY", raising=False)
        monkeypatch.setenv(key, KEY)
        monkeypatch.setenv(address, self.root + path)
        return model


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that timed out has hung up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        mock = self.server.mock
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        success, failure = next(forms for mark, forms in _PROTOCOLS.items() if mark in self.path)
        texts = _texts(body.get("messages") or body.get("input") or body["contents"])
        call = Call("".join(texts), body, {name.lower(): value for name, value in self.headers.items()})
        (mock.checks if call.prompt == CHECK else mock.calls).append(call)
        action = mock.on_check if call.prompt == CHECK else mock.script(call)
        if action is HANG:
            mock._ended.wait()
        elif isinstance(action, Fail):
            status, error = failure(action)
            self._send(status, json.dumps(error).encode(), {"Retry-After": action.retry_after})
        elif isinstance(action, Raw):
            self._send(200, action.body)
        elif action is not DROP:
            self._send(200, json.dumps(success(Say(action) if isinstance(action, str) else action)).encode())

    def _send(self, status, payload, headers=None):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(payload),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)


def _texts(node):
    if isinstance(node, str):
        return [node]
    parts = node if isinstance(node, list) else [node[key] for key in ("content", "parts", "text") if key in node]
    return [text for part in parts for text in _texts(part)]


def _usage(say, field, prompt, completion, total):
    return {field: {prompt: say.tokens[0], completion: say.tokens[1], total: sum(say.tokens)}} if say.tokens else {}


def _chat(say):
    refused = say.finish == "refusal"
    message = {"role": "assistant", "content": None if refused else say.text, "refusal": say.text if refused else None}
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else say.finish}
    reply = {"id": "c1", "object": "chat.completion", "created": 1, "model": VERSION, "choices": [choice]}
    return reply | _usage(say, "usage", "prompt_tokens", "completion_tokens", "total_tokens")


def _responses(say):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    if say.finish == "refusal":
        part = {"type": "refusal", "refusal": say.text}
    status = "incomplete" if say.finish == "length" else "completed"
    message = {"type": "message", "id": "m1", "role": "assistant", "status": status, "content": [part]}
    reply = {"id": "r1", "object": "response", "created_at": 1, "model": VERSION, "status": status, "output": [message]}
    if say.finish == "length":
        reply["incomplete_details"] = {"reason": "max_output_tokens"}
    return reply | _usage(say, "usage", "input_tokens", "output_tokens", "total_tokens")


def _anthropic(say):
    reason = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[say.finish]
    content = [{"type": "text", "text": say.text}]
    usage = {"input_tokens": say.tokens[0], "output_tokens": say.tokens[1]}
    reply = {"id": "m1", "type": "message", "role": "assistant", "model": VERSION}
    return reply | {"content": content, "stop_reason": reason, "usage": usage}


def _gemini(say):
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[say.finish]
    candidate = {"content": {"role": "model", "parts": [{"text": say.text}]}, "finishReason": reason}
    reply = {"candidates": [candidate], "modelVersion": VERSION}
    return reply | _usage(say, "usageMetadata", "promptTokenCount", "candidatesTokenCount", "totalTokenCount")


def _openai_error(fail):
    status, kind, code = {
        "key": (401, "invalid_request_error", "invalid_api_key"),
        "model": (404, "invalid_request_error", "model_not_found"),
        "rate": (429, "requests", "rate_limit_exceeded"),
        "quota": (429, "insufficient_quota", "insufficient_quota"),
        "server": (500, "server_error", None),
        "request": (400, "invalid_request_error", None),
    }[fail.kind]
    return status, {"error": {"message": fail.message, "type": kind, "code": code, "param": None}}


def _anthropic_error(fail):
    status, kind = {
        "key": (401, "authentication_error"),
        "model": (404, "not_found_error"),
        "rate": (429, "rate_limit_error"),
        "quota": (402, "billing_error"),
        "server": (529, "overloaded_error"),
        "request": (400, "invalid_request_error"),
    }[fail.kind]
    return status, {"type": "error", "error": {"type": kind, "message": fail.message}}


def _gemini_error(fail):
    code, status = {
        "key": (400, "INVALID_ARGUMENT"),
        "model": (404, "NOT_FOUND"),
        "rate": (429, "RESOURCE_EXHAUSTED"),
        "server": (503, "UNAVAILABLE"),
        "request": (400, "INVALID_ARGUMENT"),
    }[fail.kind]
    error = {"code": code, "message": fail.message, "status": status}
    if fail.kind == "key":
        error["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
    return code, {"error": error}


_PROTOCOLS = {
    "/chat/completions": (_chat, _openai_error),
    "/responses": (_responses, _openai_error),
    "/messages": (_anthropic, _anthropic_error),
    ":generateContent": (_gemini, _gemini_error),
}
