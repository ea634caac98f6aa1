"""Long work: how it reports, and how its independent parts share the processors."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from joblib import Parallel, delayed

from undercurrent.errors import InputError

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float  # of the work that is known of
    seconds_left: float | None = None


type Listener = Callable[[Progress], None]


def unheard(_: Progress) -> None:
    pass


def within(listen: Listener, start: float, end: float) -> Listener:
    """For a step that fills only this part of the whole."""
    return lambda now: listen(Progress(now.stage, start + now.share * (end - start)))


def each[T, R](
    work: Callable[[T], R],
    items: Iterable[T],
    stage: str = "",
    listen: Listener = unheard,
    here: bool = False,
) -> Iterator[R]:
    """The results in order: from threads, or from the Dask cluster at UNDERCURRENT_CLUSTER.

    `here` is for jobs that are too small to be worth sending.
    """
    jobs, address = list(items), None if here else os.environ.get("UNDERCURRENT_CLUSTER")
    listen(Progress(stage, 0))
    threads = Parallel(-1, prefer="threads", return_as="generator")
    results = _on_cluster(address, work, jobs) if address else threads(map(delayed(work), jobs))
    for done, result in enumerate(results, 1):
        listen(Progress(stage, done / len(jobs)))
        yield result


def _on_cluster[T, R](address: str, work: Callable[[T], R], jobs: list[T]) -> Iterator[R]:
    try:
        from distributed import Client

        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError as error:
        raise InputError("A cluster needs the extra: install undercurrent[cluster].") from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask cluster at {address}.") from error
    with client:
        for future in [client.submit(partial(work, job), pure=False) for job in jobs]:
            yield future.result()
