"""Next-visit forecasts on the real cohorts, by each model and by a random forest."""

import sys
from statistics import geometric_mean

from tests.benchmarks.forest import forest_crps
from tests.real_data import COHORTS
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.metrics import Plan, next_visits, summary, unconverged

RIVALS = ["forest", "lmm", "mmrm"]


def main():
    ratios = []
    for name in sys.argv[1:] or [name for name in COHORTS if name != "eczema"]:
        cohort = COHORTS[name]()
        landmark = (3, 7) if cohort.study.follows_survival else None
        plan = Plan(models=("flexible", "lmm", "mmrm"), folds=5, landmark=landmark)
        scores, _, survival = cross_validate(cohort, Settings(), plan)
        forecasts = next_visits(scores)
        table = summary(forecasts, cohort.study.scale).set_index("model")
        table.loc["forest", "crps"] = forest_crps(cohort, forecasts.query("model == 'flexible'"))
        ratio = table.loc["flexible", "crps"] / table["crps"].reindex(RIVALS).min()
        ratios += [] if landmark else [ratio]
        print(f"{name}: {ratio:.3f} of the best rival's CRPS. Unconverged: {unconverged(scores)}")
        print(table[["crps", "lpd", "coverage50", "coverage90"]].round(3), flush=True)
        if landmark:
            print(survival.round(3).to_string(index=False))
    print(f"Geometric mean, without death: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
