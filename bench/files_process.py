"""Runs the warpmat binary and measures it, for files.py and whole_command.py."""

import argparse
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The peak memory that wait4 gives for a child includes its parent's at the fork, so the child's
# own high-water mark is read while it runs.
POLL_SECONDS = 0.002


@dataclass
class Run:
    """One run of the binary."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stages: dict[str, float]
    device: str


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The options that both benchmarks take."""
    parser = argparse.ArgumentParser(description=description)
    default = os.environ.get("WARPMAT_BIN", ROOT / "target/release/warpmat")
    parser.add_argument("--binary", type=Path, default=Path(default))
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    return parser


def run(binary: Path, *words: str | Path) -> Run:
    """Runs `warpmat WORDS -v`, which must succeed."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [binary.absolute(), *words, "-v"], stdout=subprocess.DEVNULL, stderr=log
        )
        peak = 0
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            peak = max(peak, _peak_so_far(child.pid))
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - start
        _, status, usage = ended
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        said = log.read()
    if child.returncode != 0:
        raise SystemExit(f"warpmat {' '.join(map(str, words))} failed:\n{said}")
    stages = {name: float(took) for name, took in re.findall(r"(\w+ing) ([\d.]+) s", said)}
    device = said.partition("device: ")[2].splitlines()[0]
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak, stages, device)


def _peak_so_far(pid: int) -> int:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0
