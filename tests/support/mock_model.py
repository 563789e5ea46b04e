"""A scripted model that speaks Anthropic Messages, OpenAI Responses and Gemini, streamed.

A prompt containing `RUN[[command]]` is answered once with a call to the agent's shell tool, and
anything else with text. Each reply carries a fake reasoning signature.

    unshare --map-root-user --net python mock_model.py REQUESTS AGENT ARGUMENT...

serves it while the agent runs, and leaves the body of each request in the file REQUESTS.
"""

import base64
import json
import re
import socket
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Each run has a network of its own, so the port is always free.
PORT = 8642
URL = f"http://127.0.0.1:{PORT}"
SIGNATURE = base64.b64encode(b"MOCK-SIGNATURE").decode()
THOUGHT, REPLY = "mock thought", "mock reply"


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def pending_command(history, result_marker):
    """The last RUN[[...]] in the history, unless a tool result follows it."""
    text = json.dumps(history)
    found = list(re.finditer(r"RUN\[\[(.*?)\]\]", text))
    if not found or result_marker in text[found[-1].end() :]:
        return None
    return json.loads(f'"{found[-1][1]}"')


def anthropic(body):
    tools = [tool["name"] for tool in body.get("tools", [])]
    shell = next((name for name in tools if name.lower() in ("bash", "shell")), None)
    command = shell and pending_command(body["messages"], '"tool_result"')
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            [
                {"type": "thinking_delta", "thinking": THOUGHT},
                {"type": "signature_delta", "signature": SIGNATURE},
            ],
        )
    ]
    if command:
        arguments = json.dumps({"command": command, "description": "mock"})
        blocks.append(
            (
                {"type": "tool_use", "id": new_id("toolu"), "name": shell, "input": {}},
                [{"type": "input_json_delta", "partial_json": arguments}],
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
        "delta": {"stop_reason": "tool_use" if command else "end_turn"},
    }
    yield {"type": "message_stop"}


def responses(body):
    command = pending_command(body["input"], '"function_call_output"')
    items = [
        {
            "type": "reasoning",
            "id": new_id("rs"),
            "encrypted_content": SIGNATURE,
            "summary": [{"type": "summary_text", "text": THOUGHT}],
        }
    ]
    if command:
        items.append(
            {
                "type": "function_call",
                "id": new_id("fc"),
                "call_id": new_id("call"),
                "name": "exec_command",
                "arguments": json.dumps({"cmd": command}),
            }
        )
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
    command = body.get("tools") and pending_command(body["contents"], '"functionResponse"')
    part = {"text": REPLY}
    if command:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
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


def main(requests, *command):
    import fcntl

    set_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    code = subprocess.call(command, timeout=200)
    Path(requests).write_text(json.dumps(server.requests, ensure_ascii=False), "utf-8")
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
