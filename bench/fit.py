"""Fits each kernel's rates to the times from `sweep.py`, and writes them into the library.

It needs NumPy and SciPy, and no GPU. It tells how much slower than the best offer the chosen one is.
A type that was not swept keeps its rates.
"""

import argparse
import gzip
import json
import re
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares  # type: ignore[import-untyped, unused-ignore]

TABLE = Path(__file__).resolve().parents[1] / "crates/warpmat/src/dense/matmul/rates/h100.rs"
KINDS = ("f32", "f64", "i32")
# The groups of `Work`.
ENDS = [6, 13, 15]
# No kernel moves a megabyte faster, whatever the shapes that it was timed on suggest.
FLOORS = {15: 0.3, 18: 0.3}
# Nor slower: where there were few bytes, a rate for them would only fit the noise.
CEILINGS = dict.fromkeys([2, 15, 16, 17, 18, 19], 2.0)


def estimate(rates: Any, work: Any) -> Any:
    """The formula of `rates::micros`."""
    serial, *overlapping = (part.sum(-1) for part in np.split(rates * work, ENDS, axis=-1))
    return serial + np.cbrt(sum(time**3 for time in overlapping))


def fit(work: Any, micros: Any, weights: Any) -> Any:
    """The rates, none negative, whose estimates are least wrong in proportion."""
    shares = work / micros[:, None]
    scale = np.where(shares.max(0) > 0, 1 / np.maximum(np.percentile(shares, 99, 0), 1e-9), 0)
    scale = np.minimum(scale, 10 / np.maximum(shares.max(0), 1e-9))
    floors = np.array([FLOORS.get(index, 0) for index in range(work.shape[1])])

    def errors(scaled: Any) -> Any:
        misses = np.log(estimate(floors + scaled * scale, work) / micros) * weights
        # A rate that the times say nothing of stays near zero.
        return np.concatenate([misses, 0.02 * scaled])

    ceilings = np.array([CEILINGS.get(index, np.inf) for index in range(work.shape[1])])
    most = np.minimum(ceilings / np.maximum(scale, 1e-12), 1e6)
    start = np.minimum(0.2, most / 2)
    # Now and then a time is far too long, when the GPU had to wait for the host.
    found = least_squares(errors, start, bounds=(0, most), loss="soft_l1", f_scale=0.1)
    return floors + found.x * scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=TABLE)
    arguments = parser.parse_args()
    records = [
        r for path in arguments.sweeps for r in json.loads(gzip.decompress(path.read_bytes()))
    ]
    samples = defaultdict(list)
    for record in records:
        best = min(offer[4] for offer in record["offers"])
        for _, kernel, _, work, micros, _ in record["offers"]:
            # What matters is to tell the good offers apart.
            sample = (np.concatenate(work), micros, best / micros)
            # A thin product's steps are the same bytes in every type, and take the same time.
            for kind in KINDS if kernel.startswith("thin") else [record["kind"]]:
                samples[kind, kernel].append(sample)
    rates = {key: fit(*map(np.array, zip(*own, strict=True))) for key, own in samples.items()}

    text = TABLE.read_text()
    for kind in sorted({record["kind"] for record in records}):
        rows = ""
        for kernel in sorted(kernel for own, kernel in rates if own == kind):
            rounded = [float(f"{rate:.3g}") if rate > 1e-6 else 0.0 for rate in rates[kind, kernel]]
            groups = ", ".join(str(part.tolist()) for part in np.split(np.array(rounded), ENDS))
            rows += f'    ("{kernel}", rates({groups})),\n'
        text = re.sub(rf"(const {kind.upper()}:.*\n)(?: .*\n)*", rf"\1{rows}", text)
        regrets = []
        for offers in (record["offers"] for record in records if record["kind"] == kind):
            chosen = min(offers, key=lambda o: estimate(rates[kind, o[1]], np.concatenate(o[3])))
            regrets.append(chosen[4] / min(offer[4] for offer in offers))
        mean = statistics.geometric_mean(regrets)
        print(f"{kind}: chosen over best is {mean:.3f} on the mean, {max(regrets):.2f} at worst")
    arguments.out.write_text(text)


if __name__ == "__main__":
    main()
