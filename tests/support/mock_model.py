"""A scripted model that speaks Anthropic Messages, OpenAI Responses and Gemini, streamed.

A prompt containing `RUN[[command]]` is answered once with a call to the agent's shell tool, one
made by `calls` with each of those calls in turn, and anything else with text. Each reply carries a
fake reasoning signature.

    unshare --map-root-user --net python mock_model.py REQUESTS AGENT ARGUMENT...

serves it while the agent runs, waits for what the hooks have started, and leaves the body of each
request in the file REQUESTS.
"""

import base64
import ctypes
import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Each run has a network of its own, so the port is always free.
PORT = 8642
URL = f"http://127.0.0.1:{PORT}"
SIGNATURE = base64.b64encode(b"MOCK-SIGNATURE").decode()
THOUGHT, REPLY = "mock thought", "mock reply"


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def calls(*steps):
    """The words for a prompt that make the model call tools.

    A step is (name, arguments), or a command for the shell tool.
    """
    return f"CALL[[{json.dumps(steps).encode().hex()}]]"


def pending_call(history, result_marker, shell_call):
    """The next call that the last RUN[[...]] or CALL[[...]] in the history asks for, if any."""
    text = json.dumps(history)
    found = list(re.finditer(r"(RUN|CALL)\[\[(.*?)\]\]", text))
    if not found:
        return None
    kind, order = found[-1].groups()
    steps = [json.loads(f'"{order}"')] if kind == "RUN" else json.loads(bytes.fromhex(order))
    answered = text.count(result_marker, found[-1].end())
    if answered >= len(steps):
        return None
    step = steps[answered]
    return shell_call(step) if isinstance(step, str) else step


def anthropic(body):
    tools = [tool["name"] for tool in body.get("tools", [])]
    shell = next((name for name in tools if name.lower() in ("bash", "shell")), None)
    call = shell and pending_call(
        body["messages"],
        '"tool_result"',
        lambda command: (shell, {"command": command, "description": "mock"}),
    )
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            [
                {"type": "thinking_delta", "thinking": THOUGHT},
                {"type": "signature_delta", "signature": SIGNATURE},
            ],
        )
    ]
    if call:
        name, arguments = call
        blocks.append(
            (
                {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}},
                [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}],
            )
        )
    else:
        blocks.append(
            (
                {"type": "text", "text": ""},
                [{"type": "text_delta", "text": t} for t in (REPLY[:5], REPLY[5:])],
            )
        )
    usage = {"input_tokens": 10, "output_tokens": 5}
    yield {
        "type": "message_start",
        "message": {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "usage": usage,
        },
    }
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": usage,
        "delta": {"stop_reason": "tool_use" if call else "end_turn"},
    }
    yield {"type": "message_stop"}


def responses(body):
    call = pending_call(
        body["input"], '_call_output"', lambda command: ("exec_command", {"cmd": command})
    )
    items = [
        {
            "type": "reasoning",
            "id": new_id("rs"),
            "encrypted_content": SIGNATURE,
            "summary": [{"type": "summary_text", "text": THOUGHT}],
        }
    ]
    if call:
        name, arguments = call
        namespace, _, name = name.rpartition(".")
        item = {"id": new_id("fc"), "call_id": new_id("call"), "name": name}
        if namespace:
            item["namespace"] = namespace
        if isinstance(arguments, str):
            items.append({**item, "type": "custom_tool_call", "input": arguments})
        else:
            items.append({**item, "type": "function_call", "arguments": json.dumps(arguments)})
    else:
        items.append(
            {
                "type": "message",
                "id": new_id("msg"),
                "role": "assistant",
                "content": [{"type": "output_text", "text": REPLY}],
            }
        )
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def gemini(body):
    call = body.get("tools") and pending_call(
        body["contents"],
        '"functionResponse"',
        lambda command: ("run_shell_command", {"command": command}),
    )
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": REPLY}
    parts = [{"text": THOUGHT, "thought": True}, {**part, "thoughtSignature": SIGNATURE}]
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 15},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append(body)
        path = self.path.partition("?")[0]
        streams = {
            "/messages": anthropic,
            "/responses": responses,
            ":streamGenerateContent": gemini,
        }
        for ending, events in streams.items():
            if path.endswith(ending):
                text = "".join(
                    (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
                    for e in events(body)
                )
                return self.reply(text, "text/event-stream")
        if path.endswith(":generateContent"):
            return self.reply(json.dumps(next(gemini(body))))
        return self.reply('{"input_tokens": 10, "totalTokens": 10}')

    def do_GET(self):
        self.send_error(404)

    def reply(self, text, kind="application/json"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def wait_for_orphans():
    """A hook's worker outlives the agent, and so becomes a child of this process."""
    deadline = time.monotonic() + 30
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            os.waitpid(-1, os.WNOHANG)
            time.sleep(0.02)


def main(requests, *command):
    import fcntl

    set_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    code = subprocess.call(command, timeout=200)
    wait_for_orphans()
    Path(requests).write_text(json.dumps(server.requests, ensure_ascii=False), "utf-8")
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
