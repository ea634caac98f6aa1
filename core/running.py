"""Long work: how it reports, and how its independent parts share the processors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from joblib import Parallel, delayed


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
    work: Callable[[T], R], items: Iterable[T], stage: str = "", listen: Listener = unheard
) -> Iterator[R]:
    """The results in order. They run in threads, unless joblib has been given another backend."""
    jobs = [delayed(work)(item) for item in items]
    listen(Progress(stage, 0))
    for done, result in enumerate(Parallel(-1, prefer="threads", return_as="generator")(jobs), 1):
        listen(Progress(stage, done / len(jobs)))
        yield result
