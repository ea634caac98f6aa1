"""How often `flexible`'s intervals hold, on simulated courses from outside its family."""

import sys

import numpy as np

import undercurrent as uc
from tests.ssm.courses import COURSES, LENGTH, as_cohort, mortal, visits_of, yearly
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.models.common.draws import Subject

PATIENTS, SEEDS, ASSOCIATION = 100, 3, 0.06


def coverage(course, seed, settings=None):
    """Of new patients: by 90% and 50% intervals at the next visit, and by 90% ones far ahead."""
    rng, end = np.random.default_rng(seed), int(LENGTH)
    model = fit_cohort(as_cohort(visits_of(COURSES[course], yearly(PATIENTS), rng)), settings).model
    times = yearly(3 * PATIENTS, 1.5 * LENGTH)
    scores = visits_of(COURSES[course], times, rng)["score"].to_numpy().reshape(times.shape)

    def rank(hers, last, later):
        history = History(times[0, : last + 1], hers[: last + 1])
        forecast = model.forecast(history, None, Subject(np.empty(0)), times[0, [later]])
        return (forecast.score < hers[later]).mean()

    near = np.array([rank(hers, k % end, k % end + 1) for k, hers in enumerate(scores)])
    far = np.array([rank(hers, end, -1) for hers in scores])
    return [np.mean(abs(x - 0.5) < half) for x, half in ((near, 0.45), (near, 0.25), (far, 0.45))]


def main():
    print("By seed: 90% and 50% at the next visit, and 90% half the study beyond the data")
    for course in sys.argv[1:] or COURSES:
        found = np.array([coverage(course, seed) for seed in range(SEEDS)]).T
        print(f"{course:13}", *found.round(2), found.mean(axis=1).round(3), flush=True)
    for seed in range(SEEDS):
        result = uc.fit(mortal(500, np.random.default_rng(seed), ASSOCIATION))
        mean, sd = result.summary().loc["association", ["mean", "sd"]]
        print(f"An association of {ASSOCIATION} with death is found as {mean:.3f} (sd {sd:.3f})")


if __name__ == "__main__":
    main()
