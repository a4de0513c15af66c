"""Records Nsight Compute's counts, on a machine with an H100.

    python3 crates/warpmat-cli/tests/check/profiled/record_counts.py

It needs nvcc and ncu on the PATH, and the right to read the card's counters. For accesses.cu it
writes ncu's own table to h100.csv, and the counts in it to h100.json. For wide.cu it writes the
table that the simulator's rule for wavefronts is tested with.
"""

import csv
import json
import random
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
WAVEFRONTS = HERE.parents[3] / "warpmat-sim/src/measure/counts/h100.txt"

# An instruction that is predicated off in every lane is executed too, but is no request.
METRICS = {
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": ("global_load", "requests"),
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": ("global_load", "sectors"),
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum": ("global_store", "requests"),
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": ("global_store", "sectors"),
    "smsp__inst_executed_op_shared_ld_pred_on_any.sum": ("shared_load", "requests"),
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum": ("shared_load", "wavefronts"),
    "smsp__inst_executed_op_shared_st_pred_on_any.sum": ("shared_store", "requests"),
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum": ("shared_store", "wavefronts"),
}

Counts = dict[str, dict[str, int]]


def profile(source: str, metrics: list[str], text: str = "") -> list[str]:
    """The lines of ncu's table."""
    with tempfile.TemporaryDirectory() as folder:
        program, log = Path(folder, "program"), Path(folder, "counts.csv")
        subprocess.run(["nvcc", "-arch=sm_90", HERE / source, "-o", program], check=True)
        options = ["--csv", "--print-units", "base", "--metrics", ",".join(metrics)]
        options += ["--clock-control", "none", "--cache-control", "none"]
        command = ["ncu", *options, "--log-file", str(log), str(program)]
        run = subprocess.run(command, input=text, text=True, check=False)
        table = [line for line in log.read_text().splitlines(True) if line.startswith('"')]
        if run.returncode or not table:
            raise SystemExit(f"ncu counted nothing:\n{log.read_text()}")
    return table


def launches(table: list[str]) -> list[tuple[str, Counts]]:
    found: dict[str, tuple[str, Counts]] = {}
    for row in csv.DictReader(table):
        if row["CC"] != "9.0":
            raise SystemExit(f"this card has compute capability {row['CC']}, and an H100 has 9.0")
        kind, unit = METRICS[row["Metric Name"]]
        _, counts = found.setdefault(row["ID"], (row["Kernel Name"].split("(")[0], {}))
        counts.setdefault(kind, {})[unit] = int(float(row["Metric Value"].replace(",", "")))
    return list(found.values())


def patterns() -> list[list[int]]:
    """Each lane's element: lanes share them in many ways, and some lanes are left out."""
    lanes, chance = range(32), random.Random(1)
    found = [
        [t // each % count for t in lanes] for each in (1, 2, 4, 16) for count in (2, 4, 8, 32)
    ]
    found += [
        [0] * 32,
        [t // 3 for t in lanes],
        [t % 3 for t in lanes],
        [t // 2 * 16 for t in lanes],
    ]
    found += [[t // 2 for t in lanes[:31]] + [17], [(t ^ t >> 1) % 2 + t // 4 * 2 for t in lanes]]
    for mask in (
        0xFF,
        0xFFFF,
        0xFFFF00,
        0xFF00FF,
        0x55555555,
        0x11111111,
        0x33333333,
        0x0F0F0F0F,
        1,
        7,
        0x101,
        0x10001,
        0x80000001,
        0x70007,
        0x99999999,
    ):
        found.append([(mask & (1 << t) - 1).bit_count() if mask >> t & 1 else -1 for t in lanes])
    for index in range(96):
        # A lane takes the element of the lane that has these bits cleared.
        halves = [[0, 0], [1, 1], [2, 2], [3, 3], [4, 4], [1, 2], [1, 0], [8, 8]][index % 8]
        elements = chance.choices(range(chance.choice([4, 8, 16, 64])), k=32)
        absent = [0, 0, 0.3, 0.7][index // 24]
        found.append(
            [-1 if chance.random() < absent else elements[t & ~halves[t // 16]] for t in lanes]
        )
    return found


def record_accesses() -> None:
    table = profile("accesses.cu", list(METRICS))
    (HERE / "h100.csv").write_text("".join(table))
    (HERE / "h100.json").write_text(json.dumps(dict(launches(table)), indent=2) + "\n")


def record_wavefronts() -> None:
    lines = [" ".join(map(str, pattern)) for pattern in patterns()]
    metrics = [name for name, (_, unit) in METRICS.items() if unit == "wavefronts"]
    counts = [each for _, each in launches(profile("wide.cu", metrics, "\n".join(lines)))]
    text = (
        "# Each lane's element, and an H100's wavefronts to load and store 8 bytes, and then 16.\n"
    )
    for line, *sizes in zip(lines, counts[::2], counts[1::2], strict=True):
        found = [
            size[kind]["wavefronts"] for size in sizes for kind in ("shared_load", "shared_store")
        ]
        text += f"{line}: {' '.join(map(str, found))}\n"
    WAVEFRONTS.write_text(text)


if __name__ == "__main__":
    record_accesses()
    record_wavefronts()
