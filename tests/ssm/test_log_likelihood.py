"""A patient's log-likelihood under `flexible`, against a dense normal distribution."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from tests.ssm.test_flexible import dense
from undercurrent.ssm.cohort import History
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.flexible import formulas


@pytest.mark.parametrize("scores", [[30, 15, 20, 9], [15, 0, 3, 0], [8, 0, 0, 0]])
def test_a_score_at_the_floor_is_the_chance_of_all_beneath_it(flexible_fit, scores):
    model, subject = replace(flexible_fit.model, draws=np.zeros(200, int)), Subject(np.empty(0))
    p, times = {name: x[..., 0] for name, x in model.p.items()}, np.array([0.0, 4, 8, 24])
    nodes, seen = model._nodes(model._share(times), subject), np.greater(scores, 0)
    values, slopes = formulas.stretch(p, np.maximum(scores, 0.05), model.frame.centre, 72, np)
    errors, logs = values - nodes.mean[:, 0], []
    for size in np.exp([-p["unevenness"], p["unevenness"]]):
        variances = p["sigma_meas"] ** 2, p["sigma_lat"] ** 2
        whole = dense(nodes.loadings[..., 0], nodes.kept[:, 0], *variances, size)
        logs.append(stats.multivariate_normal.logpdf(errors[seen], cov=whole[seen][:, seen]))
        if not seen.all():
            gain = whole[~seen][:, seen] @ np.linalg.inv(whole[seen][:, seen])
            left = whole[~seen][:, ~seen] - gain @ whole[seen][:, ~seen]
            logs[-1] += stats.multivariate_normal.logcdf(errors[~seen], gain @ errors[seen], left)
    expected = special.logsumexp(logs, b=0.5) + np.log(np.where(seen, slopes, 1 / 0.1)).sum()
    ours = model.log_likelihood(History(times, scores), subject)
    assert ours == pytest.approx(expected, abs=1e-9 if seen.all() else 0.1)
