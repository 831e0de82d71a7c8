"""Starting the machine's own Chromium."""

import shutil

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def launch(playwright):
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is not installed: run .ci/install"
    return playwright.chromium.launch(executable_path=chromium, args=FLAGS)
