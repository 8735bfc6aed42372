"""Drives the status page in Chromium, over the DevTools protocol on a pipe.

status_page.py URL text        prints the page's text
status_page.py URL refresh     fails unless scrolling, the focus and a selection outlast refreshes
status_page.py URL phone       fails unless a name, its workload and a figure fit in 390 pixels
status_page.py URL FILE.png WIDTH HEIGHT SECONDS    takes a picture after that many refreshes
"""
import base64
import fcntl
import json
import os
import subprocess
import sys
import tempfile

FLAGS = """--headless --disable-gpu --no-first-run --no-proxy-server --disable-background-networking
    --disable-component-update --disable-sync --disable-quic --remote-debugging-pipe""".split()

HELPERS = """
const until = async condition => {
  while (!condition()) await new Promise(done => setTimeout(done, 50));
};
const refreshes = async count => {
  for (let seen = node; count-- > 0; seen = node) await until(() => node !== seen);
};
const find = (selector, text) =>
  [...document.querySelectorAll(selector)].find(each => each.textContent.includes(text));
const expect = (holds, what) => { if (!holds) throw new Error(what); };
"""

REFRESH = """
// Until its GPU has rates, the process is in another list, as one that only holds memory.
await until(() => find(".process", "m8zt7")?.cells[1]?.textContent.includes("%"));
await until(() => find("button", "packet_filter"));
const button = find("button", "packet_filter");
button.click();
button.focus();
const name = find(".workload", "m8zt7");
getSelection().selectAllChildren(name);
const table = button.closest(".scrolls");
table.scrollLeft = 40;
scrollTo(0, 300);
expect(table.scrollLeft === 40 && scrollY === 300, "there is nothing to scroll");
document.documentElement.style.overflowAnchor = "none";
const before = document.querySelector("main").textContent;
await refreshes(3);
await until(() => document.querySelector("main").textContent !== before);
expect(document.activeElement === button, "the focus has gone");
expect(`${getSelection()}` === "chat/llama-server-7d9f8b6c5d-m8zt7", "the selection has gone");
expect(table.isConnected && table.scrollLeft === 40 && scrollY === 300, "it has scrolled back");
expect(find(".thread", "worker_15"), "the process does not show its threads");

// Nor may a row lose them when it moves up or down its list.
const list = keys => keys.map(key => element("button", {"data-key": key}, key));
const parent = document.body.appendChild(element("div", {}, ...list(["a", "b", "c"])));
const last = parent.lastChild;
last.focus();
for (const order of ["cab", "bac", "acb"]) {
  updateChildren(parent, list([...order]));
  expect(parent.textContent === order && document.activeElement === last, `lost in ${order}`);
}
"""

PHONE = """
await until(() => find(".process", "m8zt7")?.cells[1]?.textContent.includes("%"));
const [name, busy] = find(".process", "m8zt7").cells;
expect(name.textContent.includes("llama-server"), "the process has no name");
expect(busy.getBoundingClientRect().right <= 390, "the figure is off the screen");
expect(document.documentElement.scrollWidth <= 390, "the page scrolls sideways");
"""


class Browser:
    def __init__(self, profile: str) -> None:
        its_input, self.output = os.pipe()
        self.input, its_output = os.pipe()

        def give_pipes() -> None:
            moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
            for number, end in enumerate(moved, 3):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])],
            preexec_fn=give_pipes, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.session: dict[str, str] = {}

    def receive(self) -> dict:
        while b"\0" not in self.unread:
            self.unread += os.read(self.input, 1 << 20) or sys.exit("Chromium has ended")
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **params: object) -> dict:
        request = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def open(self, url: str, width: int, height: int) -> None:
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=width < 600)
        self.call("Page.navigate", url=url)
        while not self.run("return typeof render === 'function'"):
            pass

    def run(self, script: str) -> object:
        answer = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True,
                           expression=f"(async () => {{ {HELPERS} {script} }})()")
        if "exceptionDetails" in answer:
            sys.exit(json.dumps(answer["exceptionDetails"]))
        return answer["result"].get("value")

    def close(self) -> None:
        self.session = {}
        self.call("Browser.close")
        self.process.wait()


def visit(browser: Browser, url: str, task: str, *numbers: str) -> None:
    width, height, count = map(int, numbers or (390, 700, 1))
    browser.open(url, width, height)
    browser.run(f"await refreshes({count})")
    if task == "text":
        print(browser.run("return document.body.innerText"))
    elif task.endswith(".png"):
        with open(task, "wb") as picture:
            picture.write(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))
    else:
        browser.run({"refresh": REFRESH, "phone": PHONE}[task])


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            visit(browser, *sys.argv[1:])
        finally:
            browser.close()


main()
