"""The `flexible` model's posterior, and what it says of patients.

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
from undercurrent.ssm.models.common.draws import Forecast, Simulated, Subject
from undercurrent.ssm.models.common.resampling import refit_weights, resample
from undercurrent.ssm.models.flexible import formulas, timeline
from undercurrent.ssm.models.flexible.formulas import EFFECTS, SCALARS
from undercurrent.ssm.models.flexible.frame import BEND_SD, Frame, prior_values, warped
from undercurrent.ssm.models.flexible.link import FINEST, Link
from undercurrent.ssm.models.flexible.priors import with_every_part
from undercurrent.ssm.models.flexible.smoothing import smooth
from undercurrent.ssm.models.flexible.timeline import Nodes
from undercurrent.ssm.models.interface import Priors, Problem, Quantity, Run, StateSpaceModel
from undercurrent.words import rounded

FEWEST_DRAWS = 80  # effective ones, of the population

# Past the last visit, the course goes on at a multiple of its rate over the study's last part. No
# data bear on that multiple, so it keeps its prior.
LAST_PART, MOMENTUM, MOMENTUM_SD = 1 / 3, 0.9, 0.5


class Flexible(StateSpaceModel):
    name, title, meaning, order = "flexible", "Flexible", "the flexible model", 1
    method = "Undercurrent's flexible Bayesian state-space model"
    noise_holds = ", near the cohort's average score"
    takes_arm = models_death = True
    target_accepts = (0.88, 0.96, 0.99)
    prior_values = staticmethod(prior_values)

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        from undercurrent.ssm.models.flexible.sampling import sample  # PyMC takes seconds

        return sample(problem, run)

    @classmethod
    def migrated(cls, posterior: xr.Dataset, cohort: Cohort, priors: Priors) -> xr.Dataset:
        return with_every_part(posterior, Frame.of(cohort, priors))

    @cached_property
    def frame(self) -> Frame:
        return Frame.of(self.cohort, self.priors)

    @cached_property
    def link(self) -> Link:
        """A posterior whose `rounding` is 0 took each score as exact."""
        link = self.frame.link
        return replace(link, width=FINEST * self.frame.unit) if "rounding" in self.p else link

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        p, wanted, past = self.p, self._share(times), self._past(history)
        ahead = self._ahead(history, wanted.max(initial=0))
        nodes = timeline.in_order(past, ahead, timeline.at_times(0, wanted))
        is_wanted = np.isnan(nodes["score"]) & (nodes["exposure"] == 0)
        places = np.flatnonzero(is_wanted)[nodes["source"][is_wanted].argsort()]
        known = int(np.flatnonzero(~is_wanted)[len(past) - 1]) + 1
        course, since, (means, variances, logs) = self._filtered(nodes, subject, places, known)

        evidence = np.logaddexp(*logs[known - 1])
        log_weights, is_softened = refit_weights(
            evidence, history, fitted, lambda h: self._evidence(h, subject), FEWEST_DRAWS
        )
        chosen = resample(special.softmax(log_weights), len(evidence), 0.5)
        p = {name: p[name][..., chosen] for name in self._OF_A_SCORE}
        by_class, is_wild, latent_error, error, *_ = self._deviates
        odds = np.diff(logs[np.maximum(places, known - 1)], axis=1)[:, 0, chosen]
        is_other = by_class < odds
        drawn = places[:, None], is_other.astype(int), chosen
        size = np.exp(np.where(is_other, 1, -1) * p["unevenness"])

        # A flare comes with a visit, so one that is past has already been seen.
        fresh = (1 - since[places][:, chosen] ** 2) * (times > history.times[-1])[:, None]
        is_wild = is_wild < p["wild_share"]
        flare = is_wild * p["flare"] * (size * p["sigma_lat"]) ** 2 * fresh
        variance = np.maximum(variances[drawn], 0) + flare
        noise = (size * p["sigma_meas"]) ** 2 + is_wild * p["sigma_wild"] ** 2
        mean = (course[places] + self._new_bends(wanted))[:, chosen] + means[drawn]
        sd = np.sqrt(variance + noise)

        def below(scores: Floats) -> Floats:
            return special.ndtr((self.link.latent(p, scores) - mean) / sd).mean(axis=1)

        alive = None
        if self.study.follows_survival:
            lived = logs[np.flatnonzero(~is_wanted)[len(past) :]][..., chosen]
            chances = np.exp(np.logaddexp(lived[:, 0], lived[:, 1]) - evidence[chosen])
            alive = self._alive(history, ahead, chances.mean(axis=1), wanted)
        latent, score = mean + np.sqrt(variance) * latent_error, mean + sd * error
        scores = self.link.scores(p, np.array([latent, score]))
        return Forecast(times, scores[0], scores[1], below, is_softened, alive)

    _OF_A_SCORE = (
        "sigma_meas", "sigma_lat", "unevenness", "wild_share", "sigma_wild", "flare", "floor",
        "ceiling", "link",
    )  # fmt: skip

    def log_likelihood(self, history: History, subject: Subject) -> Floats:
        """Each score's chance is spread over its width, as a density. It includes her survival."""
        past, link = self._past(history), self.link
        is_end = np.isinf(link.bounds(history.scores)).any(axis=0)
        widths = np.where(is_end, link.end_width, link.width)
        exposure = past["exposure"][past["died"]] * self.frame.length * self.study.step
        return self._evidence(history, subject) - np.log(widths).sum() - np.log(exposure).sum()

    def typical(self, subject: Subject, time: float) -> Floats:
        """Every arm is taken from the cohort's own start, so that only its change tells."""
        p, frame, times = self.p, self.frame, self._share(np.array([time]))
        course, loadings = self._course(timeline.at_times(0, times), subject)
        shares = np.array([frame.shares, frame.membership(subject.arm)])
        starts = frame.course(np.zeros(2), shares).start @ p["course"]
        lasting = loadings[1] + p["steadiness"] * (loadings[3] - loadings[1])
        latent = course + starts[0] - starts[1] + subject.design @ p["beta"] * lasting
        return self.link.scores(p, latent)[0]

    def simulate(
        self, cohort: Cohort, subjects: list[Subject], rng: np.random.Generator
    ) -> Simulated:
        parts = [
            self._simulated(history, subject, rng)
            for subject, history in zip(subjects, cohort.histories.values(), strict=True)
        ]
        latent, deaths = (np.vstack(part) for part in zip(*parts, strict=True))
        deaths = self.study.times(deaths * self.frame.length)
        return Simulated(self.link.scores(self.p, latent), deaths)

    def quantities(self, average: Subject) -> list[Quantity]:
        start, end, p = self.study.start, self.cohort.last_time, self.p
        first: Quantity = (
            "Real fluctuation", p["sigma_lat"], "points",
            "How far the underlying severity strays from a patient's own course, in time.",
        )  # fmt: skip
        if self.study.follows_survival:
            first = (
                "Risk of death, one sd higher", np.exp(p["association"] * self.frame.unit), "times",
                f"The hazard ratio for {rounded(self.frame.unit)} points of underlying severity"
                f"{self.noise_holds}.",
            )  # fmt: skip
        return [
            first,
            ("Typical score at baseline", self.typical(average, start), "points",
             "Half of the patients start above this."),
            (f"Typical score at {self.study.when(end)}", self.typical(average, end), "points",
             "Over all arms, and counting those who left"
             f"{', or died, as if they had lived' * self.study.follows_survival}."),
        ]  # fmt: skip

    def noise_at(self, score: float) -> float:
        if "rounding" in self.p:  # as it was given for such a posterior
            return super().noise_at(score)
        p = self.p
        around = self.link.latent(p, np.array([score])) + np.outer([-1, 1], p["sigma_meas"])
        return float(np.diff(self.link.scores(p, around), axis=0).mean() / 2)

    def level_spread(self) -> Floats:
        """Of the latent severity at the study's end, without what is left of the baseline."""
        p, ends = self.p, timeline.at_times(0, np.ones(1))
        loadings = self._course(ends, Subject(np.zeros(len(p["beta"]))))[1][:4, 0]
        sds, shifts = (np.array([p[f"{n}_{e}"] for e in EFFECTS]) for n in ("sigma", "class"))
        between = p["class_share"] * (1 - p["class_share"]) * (loadings * shifts)[1:].sum(0) ** 2
        return np.sqrt(((loadings * sds)[1:] ** 2).sum(axis=0) + between)

    @cached_property
    def _scalars(self) -> Floats:
        return np.column_stack([self.p[name] for name in SCALARS])

    @cached_property
    def _deviates(self) -> Floats:
        """Evenly spread, and the same at every time, so that a forecast's curves are smooth."""
        rng, count = np.random.default_rng(self.seed), len(self.p["sigma_meas"])
        by_class, is_wild, *rest = ((rng.permutation(count) + 0.5) / count for _ in range(6))
        return np.array([special.logit(by_class), is_wild, *special.ndtri(rest)])

    def _share(self, times: Floats) -> Floats:
        return self.study.steps(times) / self.frame.length

    def _past(self, history: History) -> Nodes:
        times = self._share(history.times)
        scores = timeline.at_times(0, times, history.scores)
        if not self.study.follows_survival:
            return scores
        until = self._share(np.array(history.last_contact))
        return timeline.in_order(
            scores, timeline.at_risk(self.frame, times[0], until, history.died)
        )

    def _ahead(self, history: History, last: float) -> Nodes:
        """The stretches that she has yet to live through, to the end of the one with `last`."""
        if history.died or not self.study.follows_survival:
            return timeline.at_times(0, np.empty(0))
        cuts, since = self.frame.cuts(last * 1.1), self._share(np.array(history.last_contact))
        return timeline.at_risk(self.frame, since, cuts[np.searchsorted(cuts, last)], False)

    def _alive(self, history: History, ahead: Nodes, chances: Floats, wanted: Floats) -> Floats:
        since = self._share(np.array(history.last_contact))
        if history.died:
            return ((wanted < since) | (wanted <= self._share(history.times[-1]))).astype(float)
        ends = np.append(since, ahead["time"] + ahead["exposure"] / 2)
        return np.exp(np.interp(wanted, ends, np.log(np.append(1, chances).clip(1e-300, 1))))

    def _course(self, nodes: Nodes, subject: Subject) -> tuple[Floats, Floats]:
        """Each node's mean where her state is 0, and its loadings [state, node, draw]."""
        frame, p, times = self.frame, self.p, nodes["time"]
        membership = np.tile(frame.membership(subject.arm), (len(times), 1))
        course = frame.course(times, membership)
        change = course.change @ p["course"] + course.expected_change[:, None]
        # Until follow-up ends, the baseline hazard holds whatever the course went on to do.
        beyond = times - np.where(nodes["exposure"] > 0, frame.followed, 1)
        if (beyond > 1e-9).any():
            change += np.maximum(beyond, 0)[:, None] * self._onward_rate(subject)
        mean = course.start[0] @ p["course"] + subject.design @ p["beta_start"] + change
        loadings = np.ones((5, *mean.shape))
        loadings[0], loadings[1], loadings[2], loadings[3] = formulas.loadings(
            p, times[:, None], change, np
        )
        if (risky := nodes["exposure"] > 0).any():
            times, (basis, expected) = times[risky], frame.rate(times[risky], membership[risky])
            rate = basis @ p["course"] + expected[:, None]
            mean[risky], *risks = formulas.log_hazard(
                p, times[:, None], mean[risky], change[risky], rate, np
            )
            loadings[:, risky] = risks
            mean[risky] += p["log_hazard"][frame.hazard_level(times)]
            mean[risky] += subject.design @ p["beta_death"] + np.log(nodes["exposure"][risky, None])
        return mean, loadings

    def _memory(self, nodes: Nodes) -> Floats:
        """[2, node, draw] Of w: since the node before, and since the score before."""
        gaps = timeline.gaps(nodes)
        return formulas.memory(self.p, gaps[..., :1], gaps[..., 1:], np)

    def _filtered(
        self, nodes: Nodes, subject: Subject, wanted: np.ndarray, known: int
    ) -> tuple[Floats, Floats, Floats]:
        """Each node's mean where her state is 0, its `since`, and what `smooth` finds."""
        seen, inputs = ~np.isnan(nodes["score"]), np.zeros((9, len(nodes), len(self._scalars)))
        course, inputs[4:] = self._course(nodes, subject)
        for row, bounds in zip(inputs, self.link.bounds(nodes["score"][seen]), strict=False):
            is_open = np.isinf(bounds)
            beyond = np.sign(bounds) * is_open * timeline.OPEN * self.frame.unit
            row[seen] = self.link.latent(self.p, np.where(is_open, self.link.centre, bounds))
            row[seen] += beyond[:, None]
        inputs[:2] -= course
        inputs[2:4] = self._memory(nodes)
        kinds = np.column_stack([seen, nodes["exposure"] > 0, nodes["died"]]).astype(float)
        shifts, first = subject.design @ self.p["beta"], int(wanted.min(initial=known))
        return course, inputs[3], smooth(self._scalars, shifts, inputs, kinds, first, known)

    def _evidence(self, history: History, subject: Subject) -> Floats:
        past = self._past(history)
        return np.logaddexp(*self._filtered(past, subject, np.empty(0, int), len(past))[2][2, -1])

    def _onward_rate(self, subject: Subject) -> Floats:
        """Of the arm's course, where no patient was seen."""
        p, (*_, by_trend, _) = self.p, self._deviates
        before, last = self._course(timeline.at_times(0, np.array([1 - LAST_PART, 1])), subject)[0]
        return (last - before) / LAST_PART * p.get("momentum", MOMENTUM + MOMENTUM_SD * by_trend)

    def _new_bends(self, times: Floats) -> Floats:
        """What the course's random walk adds there."""
        sds = BEND_SD * self.frame.unit * np.sqrt(np.maximum(warped(times) - 1, 0))
        return sds[:, None] * self._deviates[-1]

    def _simulated(
        self, history: History, subject: Subject, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Latent scores at her visits, and when she dies within her follow-up, if she does."""
        p, nodes = self.p, self._past(history)
        count, (course, loadings) = len(p["sigma_meas"]), self._course(nodes, subject)
        side, shift = rng.random(count) < p["class_share"], subject.design @ p["beta"]
        away = side - p["class_share"]
        effects = np.array([rng.normal(away * p[f"class_{e}"], p[f"sigma_{e}"]) for e in EFFECTS])
        effects[[1, 3]] += shift * np.array([1 - p["steadiness"], p["steadiness"]])
        values, size = course + (loadings[:4] * effects[:, None]).sum(axis=0), 2 * side - 1
        size, seen = np.exp(size * p["unevenness"]), nodes["exposure"] == 0
        is_wild = seen[:, None] & (rng.random(values.shape) < p["wild_share"])
        keep, since = self._memory(nodes)
        fresh = size * p["sigma_lat"] * np.sqrt(1 - keep**2 + is_wild * p["flare"] * (1 - since**2))
        wander = rng.normal(0, fresh)
        for node in range(1, len(nodes)):
            wander[node] += keep[node] * wander[node - 1]
        values += loadings[4] * wander
        noise = np.hypot(size * p["sigma_meas"], is_wild * p["sigma_wild"])
        risks = nodes[~seen, None]
        lived = rng.exponential(size=(len(risks), count)) * np.exp(-values[~seen].clip(-50, 50))
        deaths = np.where(lived < 1, risks["time"] + (lived - 0.5) * risks["exposure"], np.inf)
        return rng.normal(values, noise)[seen], deaths.min(axis=0, initial=np.inf)
