"""`lmm`: the linear mixed model, with a cubic course an arm and a random intercept and slope.

It is fitted by maximum likelihood on each of four scales, and keeps the likeliest. Time is a share
of the study's length. Past the last visit the cubic stays level, and a patient's slope goes on.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.models.common.draws import Forecast, Subject, normal_quantiles
from undercurrent.ssm.models.interface import Model, Problem, Run
from undercurrent.ssm.scales import Scale

DEGREE = 3
RIDGE = 1e-6  # for an arm with too few times to tell a cubic


class Transform(NamedTuple):
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]


def transforms(scale: Scale) -> list[Transform]:
    """As it is, its root, its logarithm, and the logarithm of what it lacks of the top."""
    low, high = scale.low - scale.grain, scale.high + scale.grain
    return [
        Transform(lambda y: y, lambda u: u),
        Transform(lambda y: np.sqrt((y - low).clip(0)), lambda u: low + u.clip(0) ** 2),
        Transform(lambda y: np.log((y - low).clip(1e-9)), lambda u: low + np.exp(u.clip(max=50))),
        Transform(lambda y: -np.log((high - y).clip(1e-9)), lambda u: high - np.exp(-u.clip(-50))),
    ]


def _powers(cohort: Cohort, times: Floats) -> tuple[Floats, Floats]:
    """The design of the course, and that of the random effects."""
    shares = (times - cohort.study.start) / (cohort.last_time - cohort.study.start)
    return np.vander(shares.clip(max=1), DEGREE + 1, True), np.vander(shares, 2, True)


def _estimates(cohort: Cohort) -> xr.Dataset:
    from scipy.optimize import minimize  # slow to import, and forecasts do not need it

    scale, visits, (arms, names) = cohort.study.scale, cohort.visits, cohort.arms.factorize(True)
    patients, scores = (
        cohort.baseline.index.get_indexer(visits["patient"]),
        visits["score"].to_numpy(),
    )
    firsts = np.flatnonzero(np.diff(patients, prepend=-1))
    powers, z = _powers(cohort, visits["time"].to_numpy())
    x = (np.eye(len(names))[arms[patients], :, None] * powers[:, None]).reshape(len(z), -1)
    zz = np.add.reduceat(z[:, :, None] * z[:, None], firsts)

    def fitted(transform: Transform) -> tuple[float, Floats, float, Floats]:
        """The deviance, the coefficients, the noise's variance and the effects' covariance."""
        both = np.column_stack([x, transform.apply(scores)])
        plain, z_both = both.T @ both, np.add.reduceat(z[:, :, None] * both[:, None], firsts)
        widths = np.diff(transform.apply(scores[:, None] + scale.grain * np.array([-0.5, 0.5])))

        def profiled(entries: Floats) -> tuple[float, Floats, float, Floats]:
            root = np.array([[entries[0], 0], entries[1:]])  # of the covariance over the noise
            factors = np.linalg.cholesky(np.eye(2) + root.T @ zz @ root)
            removed = np.linalg.solve(factors, root.T @ z_both).reshape(-1, len(plain))
            gram = plain - removed.T @ removed
            beta = np.linalg.solve(gram[:-1, :-1] + RIDGE * np.eye(len(gram) - 1), gram[-1, :-1])
            noise = max((gram[-1, -1] - gram[-1, :-1] @ beta) / len(z), widths.min() ** 2 / 12)
            logs = np.log(factors[:, [0, 1], [0, 1]]).sum() - np.log(widths).sum()
            return len(z) * np.log(noise) + 2 * logs, beta, noise, noise * root @ root.T

        search = minimize(lambda e: profiled(e)[0], [1, 0, 1], bounds=[(-1e3, 1e3)] * 3, tol=1e-7)
        return profiled(search.x)

    found = [fitted(transform) for transform in transforms(scale)]
    _, beta, noise, covariance = found[best := int(np.argmin([each[0] for each in found]))]
    variables = {
        "course": (("arm", "power"), beta.reshape(len(names), -1)),
        "covariance": (("effect", "other"), covariance),
        "sigma": np.sqrt(noise),
        "transform": best,
    }
    return xr.Dataset(variables, {"arm": names.tolist()}).expand_dims(chain=[0], draw=[0])


class MixedModel(Model):
    name, title, meaning, order = "lmm", "Mixed model", "a mixed model with a random slope", 8
    is_reference = takes_arm = True

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        yield xr.DataTree.from_dict({"posterior": _estimates(problem.cohort)})

    @cached_property
    def _estimated(self) -> tuple[dict[str | None, Floats], Floats, float, Transform]:
        """Each arm's coefficients, the effects' covariance, the noise's variance, and the scale."""
        found = self.posterior.isel(chain=0, draw=0)
        courses = dict(zip(found["arm"].to_numpy(), found["course"].to_numpy(), strict=True))
        courses[None] = found["course"].to_numpy().mean(axis=0)
        transform = transforms(self.study.scale)[int(found["transform"])]
        return courses, found["covariance"].to_numpy(), float(found["sigma"]) ** 2, transform

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        courses, covariance, noise, transform = self._estimated
        beta, limits = courses.get(subject.arm, courses[None]), self.study.scale.limits
        (x, z), (new_x, new_z) = _powers(self.cohort, history.times), _powers(self.cohort, times)
        left = np.linalg.solve(np.eye(2) + covariance @ z.T @ z / noise, covariance)
        effects = left @ z.T @ (transform.apply(history.scores) - x @ beta) / noise
        centre, doubt = new_x @ beta + new_z @ effects, (new_z @ left * new_z).sum(axis=1).clip(0)
        sds, normals = np.sqrt([doubt, doubt + noise]), normal_quantiles(self.draw_count)
        latent, score = transform.undo(centre[:, None] + sds[..., None] * normals).clip(*limits)
        return Forecast(
            times, latent, score, lambda y: special.ndtr((transform.apply(y) - centre) / sds[1])
        )
