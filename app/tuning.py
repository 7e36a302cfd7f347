"""The lasting process-wide settings that are there for speed. docs/benchmarks.md has what each one saves."""

import gc

lazy import torch


def for_commands() -> None:
    # Rows are made by the million and hold no cycles, so there is little for collections to find.
    gc.set_threshold(50_000)


def for_serving(threads: int) -> None:
    for_commands()
    torch.set_num_threads(threads)
    # Collections would otherwise walk all that the imports made, and stall a request.
    gc.freeze()
