"""A Playwright trace, written by hand in the format's version 10."""

import io
import json
import zipfile

from helpers.builders import encode_base64, make_case

JPEG = b"\xff\xd8\xff\xe0 not a whole picture"
PAGE_ERROR = {"name": "TypeError", "message": "price is undefined", "stack": "at f (https://shop.test/app.js?v=1:5:3)"}


def make_request(path, status, time_ms, **fields):
    content = {"mimeType": "application/json", "_file": "resources/body.json"}
    entry = {
        "request": {"method": "GET", "url": path if "://" in path else f"https://shop.test{path}"},
        "response": {"status": status, "statusText": "", "content": content},
        "_monotonicTime": time_ms,
    }
    return {"type": "resource-snapshot", "snapshot": entry | fields}


def make_page_error(time_ms, **fields):
    return {
        "type": "event",
        "method": "pageError",
        "time": time_ms,
        "params": {"error": {"error": PAGE_ERROR | fields}},
    }


def make_events(*events, version=10):
    """The page loads from 0 ms, is clicked from 100 ms, and fails an assertion from 200 to 300 ms."""
    calls = [
        {"type": "before", "callId": "1", "method": "goto", "startTime": 0, "params": {"url": "/"}},
        {"type": "after", "callId": "1", "endTime": 50},
        {"type": "before", "callId": "2", "method": "click", "startTime": 100},
        {"type": "log", "callId": "2", "message": "waiting for getByText('Pay')"},
        {"type": "after", "callId": "2", "endTime": 150},
        {"type": "before", "callId": "3", "method": "expect", "startTime": 200},
        {"type": "after", "callId": "3", "endTime": 300, "error": {"message": "Expect failed"}},
    ]
    frame = {"type": "screencast-frame", "timestamp": 60, "file": "screencast/1.jpeg"}
    return [
        {"type": "context-options", "version": version},
        make_request("/", 200, 10, _resourceType="document"),
        *calls,
        frame,
        *events,
    ]


def make_trace(events):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("trace.trace", "\n".join(json.dumps(event, separators=(",", ":")) for event in events))
        archive.writestr("resources/body.json", '{"error":"locked"}')
        archive.writestr("screencast/1.jpeg", JPEG)
    return buffer.getvalue()


def make_traced_case(title, trace, status="fail"):
    attachment = {"name": "trace", "mediaType": "application/zip", "body": encode_base64(trace), "encoding": "BASE64"}
    return make_case(title, status, attachments=[attachment])
