"""Sorts lineitem.parquet in Polars, by the column that the argument names.

It answers requests, one a line, and ends each answer with the line "done". LIMIT is 0 for none.

    version
    ways LIMIT        the names of Polars's ways to do the job
    sum LIMIT WAY     the sum of each row's key times its rank, counted from 1
    time LIMIT WAY    the seconds that it takes
"""

import sys
import time
from collections.abc import Callable

import polars as pl

key = sys.argv[1]
table = pl.read_parquet("lineitem.parquet").rechunk()


def ways(limit: int) -> dict[str, Callable[[], pl.DataFrame]]:
    if limit:
        return {
            "streaming": lambda: table.lazy().sort(key).head(limit).collect(engine="streaming"),
            "bottom_k": lambda: table.bottom_k(limit, by=key).sort(key),
        }
    return {
        "unstable": lambda: table.sort(key),
        "stable": lambda: table.sort(key, maintain_order=True),
    }


def seconds(way: Callable[[], pl.DataFrame]) -> float:
    start = time.perf_counter()
    output = way()
    elapsed = time.perf_counter() - start
    del output  # Freeing it is not timed.
    return elapsed


def ranked_sum(output: pl.DataFrame) -> int:
    keys = output[key].to_physical().cast(pl.UInt64)
    return int((keys * pl.int_range(1, len(output) + 1, dtype=pl.UInt64, eager=True)).sum())


def answer(request: str) -> str:
    match request.split():
        case ["version"]:
            return pl.__version__
        case ["ways", limit]:
            return "\n".join(ways(int(limit)))
        case ["sum", limit, way]:
            return str(ranked_sum(ways(int(limit))[way]()))
        case ["time", limit, way]:
            return f"{seconds(ways(int(limit))[way]):.6f}"
    raise ValueError(f"unknown request {request!r}")


for line in sys.stdin:
    print(answer(line), "done", sep="\n", flush=True)
