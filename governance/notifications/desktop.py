"""A notification on the screen of the machine that runs the gateway."""

import html
import os
import subprocess
import sys

from governance.limit_settings import LIMITS
from governance.models import Channel
from governance.notifications.messages import Message, NotSent

INHERITED = ("PATH", "HOME", "LANG", "LC_", "DISPLAY", "WAYLAND_DISPLAY", "XDG_", "DBUS_")
SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def command(message: Message, platform: str) -> list[str]:
    body = f"{message.facts}\n{message.url}"
    if platform == "darwin":
        return ["osascript", "-e", SCRIPT, message.title, body]
    # notify-send undoes backslash escapes in the body, and the desktop then reads it as markup.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=Doorward", "--", message.title, body]


def show(channel: Channel, message: Message) -> None:
    argv = command(message, sys.platform)
    try:
        code = subprocess.call(
            argv,
            env={name: value for name, value in os.environ.items() if name.startswith(INHERITED)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=LIMITS.notify_seconds,
        )
    except FileNotFoundError:
        raise NotSent(f"{argv[0]} is not installed", final=True) from None
    except subprocess.TimeoutExpired:
        raise NotSent(f"{argv[0]} did not end in {LIMITS.notify_seconds:g} s") from None
    if code:
        raise NotSent(f"{argv[0]} exited with {code}; does the gateway run in a desktop session?")
