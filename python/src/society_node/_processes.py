"""What the system says about a daemon's process."""

import os
import subprocess
import sys
from pathlib import Path


def state_of(pid: int) -> str | None:
    """The first letter of the state that `ps` shows. A minimal Linux image has no `ps`."""
    try:
        if sys.platform == "linux":
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1].decode()
        return subprocess.check_output(["ps", "-o", "state=", "-p", str(pid)], text=True).strip()[:1]
    except (OSError, subprocess.CalledProcessError):
        return None


if sys.platform == "win32":
    import _winapi

    def is_alive(pid: int) -> bool:
        # On Windows, os.kill(pid, 0) sends Ctrl-C.
        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError:
            return False
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)

else:

    def is_alive(pid: int) -> bool:
        try:
            os.kill(pid, 0)
        except (OSError, OverflowError):
            return False
        # A killed process keeps its ID until its parent has waited for it, but its port is already free.
        return sys.platform != "linux" or state_of(pid) != "Z"
