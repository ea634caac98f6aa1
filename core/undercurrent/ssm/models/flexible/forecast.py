"""One patient's latent path under the `flexible` model, drawn exactly for each population draw.

Arrays are [node, draw], or [draw] alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.models.common.draws import Forecast, Subject, evenly_spaced
from undercurrent.ssm.models.common.resampling import effective_draws, refit_weights, resample
from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.conditioning import (
    Nodes,
    censored_log_likelihood,
    random_effects,
    wander,
)
from undercurrent.ssm.models.flexible.formulas import SIZES, START_SD, Parameters
from undercurrent.ssm.models.flexible.frame import BEND_SD, Frame, prior_values, warped
from undercurrent.ssm.models.interface import Problem, Quantity, Run, StateSpaceModel

CENSORED_SWEEPS = 12
FEWEST_DRAWS = 80  # effective ones, of the population


class Flexible(StateSpaceModel):
    name, title, meaning, order = "flexible", "Flexible", "the flexible model", 1
    method = "Undercurrent's flexible Bayesian state-space model"
    noise_holds = " at the cohort's average score"
    takes_arm = True
    prior_values = staticmethod(prior_values)

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        from undercurrent.ssm.models.flexible.sampling import sample  # PyMC takes seconds

        return sample(problem, run)

    @cached_property
    def frame(self) -> Frame:
        return Frame.of(self.cohort, self.priors)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        rng, scale, p = np.random.default_rng(self.seed), self.study.scale, self.p
        visits, wanted = self._share(history.times), self._share(times)
        effects, at_visits, sizes, log_likelihood = self._infer(history, subject, rng)
        every, count = np.union1d(visits, wanted), len(sizes)
        nodes = self._nodes(every, subject)
        known = np.full(nodes.mean.shape, np.nan)
        seen = np.searchsorted(every, visits)
        path = nodes.given(effects)
        known[seen] = at_visits - path[seen]
        path = (path + wander(p, known, nodes.kept, sizes, rng))[np.searchsorted(every, wanted)]
        # No patient was seen out there, so the course itself may bend again.
        unseen = BEND_SD * self.frame.unit * np.sqrt(np.maximum(warped(wanted) - 1, 0))
        path += unseen[:, None] * np.random.default_rng([self.seed, 1]).standard_normal(count)

        log_weights, is_softened = refit_weights(
            log_likelihood, history, fitted, lambda h: self._infer(h, subject, rng)[3], FEWEST_DRAWS
        )
        chosen = resample(special.softmax(log_weights), count, 0.5)
        if effective_draws(log_weights) < count / 8:  # few paths would be left, so draw new ones
            draws = evenly_spaced(self.posterior, count) if self.draws is None else self.draws
            again = replace(self, draws=draws[chosen]).forecast(history, history, subject, times)
            return replace(again, is_softened=is_softened)
        path, noise = path[:, chosen], (sizes * p["sigma_meas"])[chosen]
        p = {name: p[name][chosen] for name in ("floor", "ceiling")}
        errors = special.ndtri((rng.permutation(count) + 0.5) / count)

        def below(scores: Floats) -> Floats:
            inside = scores[:, None] - scale.low
            edge, _ = formulas.stretch(p, inside, self.frame.centre, scale.span, np)
            return special.ndtr((edge - path) / noise).mean(axis=1)

        return Forecast(times, self._points(p, path), self._points(p, path + noise * errors), below)

    def log_likelihood(self, history: History, subject: Subject) -> Floats:
        """The chance of a score at an end of the range is spread over one grain, as a density."""
        nodes, rng = (
            self._nodes(self._share(history.times), subject),
            np.random.default_rng(self.seed),
        )
        values, outwards, log_jacobian = self._stretched(history)
        log_grains = np.count_nonzero(outwards) * np.log(self.study.scale.grain)
        return (
            censored_log_likelihood(self.p, values, outwards, nodes, rng)
            + log_jacobian
            - log_grains
        )

    def typical(self, subject: Subject, time: float) -> Floats:
        return self._points(self.p, self._nodes(self._share(np.array([time])), subject).mean[0])

    def simulate(self, cohort: Cohort, subjects: list[Subject], rng: np.random.Generator) -> Floats:
        p, count, scores = self.p, len(self.p["sigma_meas"]), []
        for subject, history in zip(subjects, cohort.histories.values(), strict=True):
            nodes = self._nodes(self._share(history.times), subject)
            sizes = np.exp(p["unevenness"] * rng.choice(SIZES, count))
            path = nodes.given(rng.standard_normal((3, count)))
            path += wander(p, np.full(path.shape, np.nan), nodes.kept, sizes, rng)
            scores.append(path + sizes * p["sigma_meas"] * rng.standard_normal(path.shape))
        return self._points(p, np.vstack(scores))

    def quantities(self, average: Subject) -> list[Quantity]:
        start, end = self.study.start, self.cohort.last_time
        return [
            ("Real fluctuation", self.p["sigma_lat"], "points",
             "How far the underlying severity strays from a patient's own course, in time."),
            ("Typical score at baseline", self.typical(average, start), "points",
             "Half of the patients start above this."),
            (f"Typical score at {self.study.when(end)}", self.typical(average, end), "points",
             "Over all arms, and counting those who left."),
        ]  # fmt: skip

    def _share(self, times: Floats) -> Floats:
        return self.study.steps(times) / self.frame.length

    def _points(self, p: Parameters, latent: Floats) -> Floats:
        return self.study.scale.low + formulas.unstretch(
            p, latent, self.frame.centre, self.frame.span
        )

    def _nodes(self, times: Floats, subject: Subject) -> Nodes:
        frame, p = self.frame, self.p
        basis, expected = frame.course(
            times, np.tile(frame.membership(subject.arm), (len(times), 1))
        )
        change = basis @ p["course"] + expected[:, None]
        *loadings, rise = formulas.loadings(p, times[:, None], change, np)
        start = frame.centre + START_SD * frame.unit * p["course"][0]
        mean = start + change + subject.design @ p["beta"] * rise
        gap, warped_gap = (np.diff(clock, prepend=0)[:, None] for clock in (times, warped(times)))
        return Nodes(mean, np.stack(loadings, axis=1), formulas.memory(p, gap, warped_gap, np))

    def _stretched(self, history: History) -> tuple[Floats, Floats, Floats]:
        """Her latent scores, or their bounds; which way each is censored; and the log Jacobian."""
        scale = self.study.scale
        outwards = scale.outwards(scores := history.scores[:, None] - scale.low)
        inside = np.where(outwards, scale.inner_end(outwards), scores)
        values, slopes = formulas.stretch(self.p, inside, self.frame.centre, scale.span, np)
        return values, outwards, (np.log(slopes) * (outwards == 0)).sum(axis=0)

    def _infer(
        self, history: History, subject: Subject, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Draws of the random effects, the latent scores and the size; and the log-likelihood.

        Scores at an end of the range are filled in by Gibbs sampling. For the likelihood, which
        only reweights the population, they keep their first guess.
        """
        p, nodes = self.p, self._nodes(self._share(history.times), subject)
        ends, outwards, log_jacobian = self._stretched(history)
        values = ends + outwards * p["sigma_meas"] / 2
        effects, sizes, log_likelihood = random_effects(p, values, nodes, rng)
        for _ in range(CENSORED_SWEEPS if outwards.any() else 0):
            path = nodes.given(effects)
            path += wander(p, values - path, nodes.kept, sizes, rng)
            noise = outwards * sizes * p["sigma_meas"] + (outwards == 0)
            log_tail = special.log_ndtr((path - ends) / noise) - rng.exponential(size=path.shape)
            values = np.where(outwards, path - noise * special.ndtri_exp(log_tail), values)
            effects, sizes, _ = random_effects(p, values, nodes, rng)
        return effects, values, sizes, log_likelihood + log_jacobian
