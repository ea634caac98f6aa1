"""Sample a compiled model with nutpie's NUTS."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import nutpie
import xarray as xr

from undercurrent.running import Progress
from undercurrent.ssm.models.interface import CHAINS, Run

TUNING_STEPS = 400
USUAL_ACCEPT = 0.9  # at most, in a first attempt
FEWEST_USABLE_DRAWS = 20
LEAST_STEP = 1e-4
POLL_SECONDS = 0.02


def growing_traces(
    model: Any, run: Run, tuning: int = TUNING_STEPS, **options: Any
) -> Iterator[xr.DataTree]:
    """One run's trace at each checkpoint, ending with what there is at the deadline.

    If a chain is stuck, there is also one as soon as tuning ends.
    """
    finished = [0] * CHAINS

    def note(chains: list[Any]) -> None:
        finished[:] = [chain.finished_draws for chain in chains]

    started = time.monotonic()
    sampler = nutpie.sample(
        model,
        draws=run.checkpoints[-1],
        tune=tuning,
        chains=CHAINS,
        cores=CHAINS,  # all at once, even on fewer cores, so that they can be compared as they go
        seed=run.seed,
        target_accept=run.target_accept,
        blocking=False,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        progress_rate=int(1000 * POLL_SECONDS),
        **options,
    )
    stage = "Sampling" if run.target_accept <= USUAL_ACCEPT else "Sampling again, more carefully"
    whole = None
    try:
        for draws in (FEWEST_USABLE_DRAWS, *run.checkpoints):
            goal = tuning + draws
            while whole is None and min(finished) <= goal:
                if time.monotonic() > run.deadline:
                    if (so_far := min(finished) - tuning - 1) >= FEWEST_USABLE_DRAWS:
                        yield _first_draws(sampler.inspect(), so_far)
                    return
                share = min(finished) / max(goal, tuning + run.checkpoints[0])
                left = (time.monotonic() - started) * (1 / share - 1) if share > 0.05 else None
                run.listen(Progress(stage, share, left))
                with suppress(TimeoutError):
                    whole = sampler.wait(timeout=POLL_SECONDS)
            trace = _first_draws(sampler.inspect() if whole is None else whole, draws)
            if draws in run.checkpoints or _is_stuck(trace):
                yield trace
                stage = "Sampling further, to be sure"
    finally:
        if whole is None:
            sampler.cancel()


def _is_stuck(trace: xr.DataTree) -> bool:
    """Whether a chain's very first draws show that waiting for more would be of no use."""
    steps = trace["sample_stats"]
    is_diverging = steps["diverging"].mean("draw") > 0.5
    return bool((is_diverging | (steps["step_size"].max("draw") < LEAST_STEP)).any())


def _first_draws(trace: xr.DataTree, draws: int) -> xr.DataTree:
    kept = ["diverging", "energy", "logp", "n_steps", "step_size"]
    groups = {
        "posterior": trace["posterior"].to_dataset(),
        "sample_stats": trace["sample_stats"].to_dataset()[kept],
    }
    return xr.DataTree.from_dict({k: v.isel(draw=slice(draws)) for k, v in groups.items()})
