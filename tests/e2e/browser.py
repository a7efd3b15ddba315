"""Drives headless Chromium over its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess

from harness import needs, wait_for

FLAGS = (
    "--headless",
    "--no-sandbox",  # it refuses to start as root otherwise
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--window-size=1280,900",
)


class Browser:
    def __init__(self, folder):
        program = shutil.which("chromium")
        needs(program, "needs Chromium (.ci/packages)")
        self.downloads = folder / "downloads"
        self.process = subprocess.Popen(
            [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&1 >/dev/null',
                "sh",
                program,
                *FLAGS,
                f"--user-data-dir={folder}",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, userGesture=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def open(self, file):
        """Fails if the page asks for anything else, or the browser complains of it."""
        self.events.clear()
        self.call("Page.navigate", url=file.as_uri())
        wait_for(
            lambda: self.value("location.href + document.readyState") == file.as_uri() + "complete", file
        )
        requests = {event["request"]["url"] for event in self.seen("Network.requestWillBeSent")}
        assert {url for url in requests if not url.startswith("data:")} == {file.as_uri()}
        assert not self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")

    def close(self):
        """Chromium ends when its pipe does."""
        self.process.communicate(timeout=60)
