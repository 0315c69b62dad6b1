"""The deadline of every request. A call may rightly take hours, so what is limited is the daemon's silence."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from ._errors import SocietyError
from ._loops import spawn
from ._processes import state_of

# Time is counted in ticks, so that a pause of this process is not held against the daemon.
TICK_SECONDS = 1.0
TICKS_BEFORE_PROBE = 2
MAX_IDLE_TICKS = 7
# A daemon that is busy computing cannot answer either, so it is given much longer.
MAX_BUSY_TICKS = 120
# A new request gets this long even from a daemon that is known to be silent, which may just have been resumed.
MIN_TICKS = 2

# Called with an error when the daemon has been silent too long, and with None if it answers again.
Watcher = Callable[[SocietyError | None], None]


class Watchdog:
    def __init__(self, pid: int | None, probe: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self._pid = pid
        self._probe = probe
        self._watchers: dict[Watcher, int] = {}
        self._alarmed: set[Watcher] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._probing: asyncio.Task[object] | None = None
        self._ticks = self._idle = self._busy = 0

    def watch(self, watcher: Watcher) -> None:
        self._watchers.setdefault(watcher, self._ticks)
        self._timer = self._timer or asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def unwatch(self, watcher: Watcher) -> None:
        self._watchers.pop(watcher, None)
        self._alarmed.discard(watcher)
        if self._watchers:
            return
        for pending in (self._timer, self._probing):
            if pending:
                pending.cancel()
        self._timer = self._probing = None
        self._idle = self._busy = 0

    def note_activity(self) -> None:
        self._idle = self._busy = 0
        while self._alarmed:
            self._alarmed.pop()(None)

    def _tick(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)
        self._ticks += 1
        is_probing = self._probing is not None and not self._probing.done()
        state = state_of(self._pid) if is_probing and self._pid else None
        # With no process to look at, a daemon that does not answer may be computing.
        if state in ("R", "D", "U") or (is_probing and not self._pid):
            self._busy += 1
        else:
            self._idle += 1
        if self._idle >= TICKS_BEFORE_PROBE and not is_probing:
            self._probing = spawn(self._ask())
        if self._idle < MAX_IDLE_TICKS and self._busy < MAX_BUSY_TICKS:
            return
        for watcher, since in list(self._watchers.items()):
            if self._ticks - since >= MIN_TICKS and watcher not in self._alarmed:
                self._alarmed.add(watcher)
                watcher(self._not_answering(state))

    async def _ask(self) -> None:
        with contextlib.suppress(SocietyError):
            await self._probe()

    def _not_answering(self, state: str | None) -> SocietyError:
        daemon = f"The daemon (pid {self._pid})" if self._pid else "The daemon"
        if state == "T":
            remedy = f"Resume it with fg, or: kill -CONT {self._pid}"
            return SocietyError("unavailable", f"{daemon} is suspended, as by Ctrl-Z, and does not answer. {remedy}")
        return SocietyError("unavailable", f"{daemon} does not answer. Look at its log, and restart it if it is stuck.")
