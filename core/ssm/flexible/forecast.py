"""One patient's latent path under the `flexible` model, drawn exactly for each population draw.

Arrays are [node, draw], or [draw] alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from core.arrays import Floats
from core.ssm.cohort import History, Study
from core.ssm.draws import Forecast, Subject, posterior_draws, reweighted
from core.ssm.fit import Fit
from core.ssm.flexible import formulas
from core.ssm.flexible.formulas import BEND_SD, SIZES, Frame, Parameters, warped

DRAWS = 2_000
CENSORED_SWEEPS = 12


@dataclass(frozen=True)
class _Nodes:
    """A patient's prior at some times."""

    mean: Floats
    loadings: Floats  # [node, e, draw]
    kept: Floats  # the memory since the node before


@dataclass(frozen=True)
class Flexible:
    study: Study
    frame: Frame
    p: Parameters
    seed: int

    @classmethod
    def of(cls, fit: Fit) -> Self:
        frame = Frame.of(fit.cohort, fit.settings.priors)
        return cls(fit.cohort.study, frame, posterior_draws(fit, DRAWS), fit.settings.seed)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        rng, scale, p = np.random.default_rng(self.seed), self.study.scale, self.p
        visits, wanted = self._share(history.times), self._share(times)
        latent, at_visits, sizes, log_likelihood = self._infer(history, subject, rng)
        every = np.union1d(visits, wanted)
        nodes = self._nodes(every, subject)
        known = np.full(nodes.mean.shape, np.nan)
        seen = np.searchsorted(every, visits)
        path = nodes.mean + (nodes.loadings * latent).sum(axis=1)
        known[seen] = at_visits - path[seen]
        path = (path + self._wander(known, nodes.kept, sizes, rng))[np.searchsorted(every, wanted)]
        # No patient was seen out there, so the course itself may bend again.
        unseen = BEND_SD * self.frame.unit * np.sqrt(np.maximum(warped(wanted) - 1, 0))
        path += unseen[:, None] * np.random.default_rng([self.seed, 1]).standard_normal(DRAWS)

        if fitted is not None:
            same = history.same_as(fitted)
            log_likelihood -= log_likelihood if same else self._infer(fitted, subject, rng)[3]
        chosen = reweighted(log_likelihood, fewest=DRAWS // 8)
        path, noise = path[:, chosen], (sizes * p["sigma_meas"])[chosen]
        p = {name: p[name][chosen] for name in ("floor", "ceiling")}
        errors = special.ndtri((rng.permutation(DRAWS) + 0.5) / DRAWS)

        def below(scores: Floats) -> Floats:
            inside = scores[:, None] - scale.low
            edge, _ = formulas.stretch(p, inside, self.frame.centre, scale.span, np)
            return special.ndtr((edge - path) / noise).mean(axis=1)

        return Forecast(times, self._points(p, path), self._points(p, path + noise * errors), below)

    def typical(self, subject: Subject, time: float) -> Floats:
        """The score of a patient with no departure of her own, by draw."""
        return self._points(self.p, self._nodes(self._share(np.array([time])), subject).mean[0])

    def simulate(self, subject: Subject, times: Floats, rng: np.random.Generator) -> Floats:
        """A new patient's scores, by draw."""
        nodes, p = self._nodes(self._share(times), subject), self.p
        count = nodes.mean.shape[1]
        sizes = np.exp(p["unevenness"] * rng.choice(SIZES, count))
        path = nodes.mean + (nodes.loadings * rng.standard_normal((3, count))).sum(axis=1)
        path += self._wander(np.full(path.shape, np.nan), nodes.kept, sizes, rng)
        return self._points(p, path + sizes * p["sigma_meas"] * rng.standard_normal(path.shape))

    def _share(self, times: Floats) -> Floats:
        return self.study.steps(times) / self.frame.length

    def _points(self, p: Parameters, latent: Floats) -> Floats:
        return self.study.scale.low + formulas.unstretch(
            p, latent, self.frame.centre, self.frame.span
        )

    def _nodes(self, times: Floats, subject: Subject) -> _Nodes:
        frame, p = self.frame, self.p
        basis, expected = frame.course(
            times, np.tile(frame.membership(subject.arm), (len(times), 1))
        )
        change = basis @ p["course"] + expected[:, None]
        *loadings, rise = formulas.loadings(p, times[:, None], change, np)
        mean = (
            formulas.start(p, frame.centre, frame.unit) + change + subject.design @ p["beta"] * rise
        )
        gap, warped_gap = (np.diff(clock, prepend=0)[:, None] for clock in (times, warped(times)))
        return _Nodes(mean, np.stack(loadings, axis=1), formulas.memory(p, gap, warped_gap, np))

    def _infer(
        self, history: History, subject: Subject, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Draws of e, of the latent scores and of the size; and the visits' log likelihood.

        Scores at an end of the range are filled in by Gibbs sampling. For the likelihood, which
        only reweights the population, they keep their first guess.
        """
        scale, p = self.study.scale, self.p
        nodes, scores = self._nodes(self._share(history.times), subject), history.scores - scale.low
        outwards = scale.outwards(scores)[:, None]
        inside = np.where(outwards, scale.inner_end(outwards), scores[:, None])
        ends, slopes = formulas.stretch(p, inside, self.frame.centre, scale.span, np)
        values = ends + outwards * p["sigma_meas"] / 2
        e, sizes, log_likelihood = self._effects(values, nodes, rng)
        for _ in range(CENSORED_SWEEPS if outwards.any() else 0):
            path = nodes.mean + (nodes.loadings * e).sum(axis=1)
            path += self._wander(values - path, nodes.kept, sizes, rng)
            noise = outwards * sizes * p["sigma_meas"] + (outwards == 0)
            log_tail = special.log_ndtr((path - ends) / noise) - rng.exponential(size=path.shape)
            values = np.where(outwards, path - noise * special.ndtri_exp(log_tail), values)
            e, sizes, _ = self._effects(values, nodes, rng)
        return e, values, sizes, log_likelihood + (np.log(slopes) * (outwards == 0)).sum(axis=0)

    def _effects(
        self, values: Floats, nodes: _Nodes, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Draws of e and the size, given latent scores; and their log likelihood."""
        noise, wander = self.p["sigma_meas"] ** 2, self.p["sigma_lat"] ** 2
        columns = np.concatenate([nodes.loadings, (values - nodes.mean)[:, None]], axis=1)
        state, variance, log_spreads = 0.0, 0.0, 0.0
        for own, keep in zip(columns, nodes.kept, strict=True):
            spread = keep**2 * (variance - wander) + wander + noise
            own -= keep * state
            state, variance = (
                keep * state + (1 - noise / spread) * own,
                noise * (1 - noise / spread),
            )
            own /= np.sqrt(spread)
            log_spreads += np.log(spread)
        sizes = np.exp(SIZES[:, None] * self.p["unevenness"])
        # Cholesky's factor of this holds e's posterior, and in its corner what is left unexplained.
        table = np.einsum("nid,njd->ijd", columns, columns)[:, :, None] / sizes**2
        table[range(3), range(3)] += 1
        for i in range(3):
            table[i, i:] /= np.sqrt(table[i, i])
            table[i + 1 :, i + 1 :] -= table[i, i + 1 :, None] * table[i, None, i + 1 :]
        log_roots = np.log(table[0, 0] * table[1, 1] * table[2, 2])
        logs = -(table[3, 3] + log_spreads) / 2 - log_roots - len(values) * np.log(sizes)
        is_calm = rng.random(sizes.shape[1]) < special.expit(logs[0] - logs[1])
        factor = np.where(is_calm, table[:, :, 0], table[:, :, 1])
        e = factor[:3, 3] + rng.standard_normal(factor[:3, 3].shape)
        for i in (2, 1, 0):
            e[i] = (e[i] - (factor[i, i + 1 : 3] * e[i + 1 :]).sum(axis=0)) / factor[i, i]
        return e, np.where(is_calm, *sizes), np.logaddexp(*logs)

    def _wander(
        self, known: Floats, kept: Floats, sizes: Floats, rng: np.random.Generator
    ) -> Floats:
        """Draws of size × w, given it plus noise where `known` is not NaN."""
        noise, wander = (sizes * self.p["sigma_meas"]) ** 2, (sizes * self.p["sigma_lat"]) ** 2
        fresh = wander * (1 - kept**2)
        precisions, pulls = np.zeros((2, *known.shape))
        precision = pull = np.zeros_like(sizes)
        for node in reversed(range(len(known))):
            if not np.isnan(known[node, 0]):
                precision, pull = precision + 1 / noise, pull + known[node] / noise
            precisions[node], pulls[node] = precision, pull
            shrink = kept[node] / (1 + fresh[node] * precision)
            precision, pull = kept[node] * shrink * precision, shrink * pull
        shrinks = 1 / (1 + fresh * precisions)
        path = fresh * shrinks * pulls + np.sqrt(fresh * shrinks) * rng.standard_normal(known.shape)
        for node in range(1, len(path)):
            path[node] += shrinks[node] * kept[node] * path[node - 1]
        return path
