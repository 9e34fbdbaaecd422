"""What is read besides the clock: peak memory, and the server's time in each stage.

Nothing here samples. The kernel keeps each process's high-water mark, so memory needs Linux.
"""

import contextlib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

from resight.client import Client
from resight.client.local import LocalServer

_STAGE_TOTAL = re.compile(r'^\w+_sum\{stage="(\w+)"\} (\S+)$', re.MULTILINE)


@dataclass
class Meters:
    server: LocalServer | None = None
    timings: list[str] = field(default_factory=list)
    """The Server-Timing headers that have arrived since they were last taken."""
    unheard: bool = False
    """Whether there was work that no header told of: a job's, or a command's."""
    command_mib: float = 0

    def reset(self) -> None:
        self.timings, self.unheard, self.command_mib = [], False, 0
        for folder in self._processes():
            with contextlib.suppress(OSError):
                (folder / "clear_refs").write_text("5")

    def server_mib(self) -> float:
        """The sum of each process's own peak, though they may not have come together."""
        return sum(peak_mib(folder / "status") for folder in self._processes())

    def take_stages(self) -> Counter[str]:
        """Milliseconds by stage, over the answers since the last call."""
        headers, self.timings = self.timings, []
        stages = Counter[str]()
        for name, spent in re.findall(r"(\w+);dur=([\d.]+)", ",".join(headers)):
            stages[name] += float(spent)
        return stages

    def stage_totals(self) -> Counter[str]:
        """Milliseconds by stage since the server started, for whoever asked."""
        if not self.server:
            return Counter()
        with Client(self.server.url, self.server.key) as client:
            totals = _STAGE_TOTAL.findall(client.metrics())
        return Counter({name: 1000 * float(seconds) for name, seconds in totals})

    def _processes(self) -> list[Path]:
        if not self.server:
            return []
        api = psutil.Process(self.server.process.pid)
        return [Path("/proc", str(one.pid)) for one in (api, *api.children(recursive=True))]


METERS = Meters()


class MeteredTransport(httpx.HTTPTransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(request)
        METERS.timings.append(response.headers.get("server-timing", ""))
        METERS.unheard |= response.status_code == httpx.codes.ACCEPTED
        return response


def peak_mib(status: Path) -> float:
    """From a process's status file. It is 0 if the process has gone, or off Linux."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", status.read_text()):
            return int(found[1]) / 1024
    return 0
