"""Runs the conformance kernels in a folder on a GPU, and writes its answers there.

`h100.txt` has a line for each form: a digest of its results, or a sample of them if the form is
approximate. `results.bin` has all results, for finding out which ones differ.
"""

import sys
from pathlib import Path

import cupy
import numpy as np

MASK = 2**64 - 1


def digest(results: list[int]) -> int:
    state = 0
    for result in results:
        rotated = (state << 29 | state >> 35) & MASK
        state = (rotated ^ result) * 0x9E3779B97F4A7C15 & MASK
    return state


def main(folder: Path) -> None:
    shape, *forms = (line.split() for line in (folder / "list.txt").read_text().splitlines())
    blocks, threads = map(int, shape)
    module = cupy.RawModule(path=str(folder / "forms.ptx"))
    operands = cupy.asarray(np.fromfile(folder / "operands.bin", np.uint64))
    results = cupy.zeros((len(forms), blocks * threads), cupy.uint64)
    for number in range(len(forms)):
        module.get_function(f"form{number}")((blocks,), (threads,), (operands, results[number]))
    on_host = results.get()
    on_host.tofile(folder / "results.bin")
    with (folder / "h100.txt").open("w") as answers:
        for (name, stride), row in zip(forms, on_host.tolist(), strict=True):
            kept = row[:: int(stride)] if int(stride) else [digest(row)]
            print(name, *(f"{word:x}" for word in kept), file=answers)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
