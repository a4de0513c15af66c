"""Cases, the rows that they give, and the checks that come before a row."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

F32_ROUNDING, F64_ROUNDING = 2.0**-24, 2.0**-53


@dataclass
class Row:
    case: str
    ours: str = ""
    peer: str = ""
    ratio: float | None = None
    target: str = ""
    verdict: str = ""
    """yes, no, FAILED or skipped; empty where there is no target."""
    note: str = ""
    figures: dict[str, Any] = field(default_factory=dict)


class Case(NamedTuple):
    name: str
    rows: Callable[[], Iterator[Row]]

    @staticmethod
    def of(name: str, measure: Callable[..., Iterator[Row]], *arguments: object) -> "Case":
        return Case(name, lambda: measure(name, *arguments))


class Skip(Exception):
    """A case lacks its data."""


class WrongResult(Exception):
    """A result differs from its reference."""


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "no"


def duration(ms: float) -> str:
    value, unit = (ms / 1e3, "s") if ms >= 1e3 else (ms, "ms") if ms >= 0.1 else (ms * 1e3, "µs")
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f} {unit}"


def race(
    case: str,
    ours_ms: float,
    peers_ms: Mapping[str, float],
    target: float | None,
    *,
    work: tuple[float, str] | None = None,
    note: str = "",
) -> Row:
    """A row against the fastest of the peer's routes. `work` is an amount, and its rate's unit."""
    route, peer_ms = min(peers_ms.items(), key=lambda item: item[1])
    ratio = peer_ms / ours_ms
    figures: dict[str, Any] = {"ours_ms": ours_ms, "peers_ms": dict(peers_ms)}
    ours, peer = duration(ours_ms), f"{route}: {duration(peer_ms)}"
    if work:
        amount, unit = work
        rates = amount / ours_ms * 1e3, amount / peer_ms * 1e3
        figures |= {"ours_rate": rates[0], "peer_rate": rates[1], "unit": unit}
        ours, peer = f"{ours}, {rates[0]:,.1f} {unit}", f"{peer}, {rates[1]:,.1f} {unit}"
    if target is None:
        return Row(case, ours, peer, ratio, note=note, figures=figures)
    return Row(case, ours, peer, ratio, f"{target:,g}×", verdict(ratio >= target), note, figures)


def relative_error(result: Any, exact: Any) -> float:
    """‖error‖ / ‖result‖, for NumPy or PyTorch; `exact` is in f64."""
    return math.sqrt(float(((result - exact) ** 2).sum() / (exact**2).sum()))


def expect_close(result: Any, exact: Any, terms: int, rounding: float = F32_ROUNDING) -> float:
    """The relative error, which must be what sums of `terms` random terms give, at each entry."""
    expect(tuple(result.shape) == tuple(exact.shape), "the result's shape is wrong")
    limit = 4 * rounding * (math.sqrt(terms) + 4)
    overall = relative_error(result, exact)
    worst = float(abs(result - exact).max() / abs(exact).max())
    expect(overall <= limit and worst <= limit, f"errors {overall:.1e}, {worst:.1e} > {limit:.1e}")
    return overall


def expect(is_right: object, otherwise: str = "the result differs from the peer's") -> None:
    if not is_right:
        raise WrongResult(otherwise)


def public_data(name: str) -> Path:
    """A path in the public matrices and maps, which lie beside the repository."""
    shared = Path(
        os.environ.get("WARPMAT_SHARED") or Path(__file__).resolve().parents[3] / "shared"
    )
    for path in (shared / "data" / name, shared / name):
        if path.exists():
            return path
    raise Skip(f"data/{name} is in neither ../shared nor WARPMAT_SHARED")
