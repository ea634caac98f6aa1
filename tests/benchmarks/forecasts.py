"""Every model's next-visit forecasts on the real cohorts, and how long validation takes."""

import sys
import time
from dataclasses import replace

from tests.real_data import real_cohort, real_export
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.metrics import Plan, next_visits, summary

COHORTS = {
    "twstrs": lambda: real_cohort("twstrs.csv"),
    "pasi": lambda: real_cohort("pasi.csv"),
    "schizophrenia": lambda: (
        real_export("other/schizophrenia.csv", score="imps79", range=(1, 7)).cohort
    ),
    "armd": lambda: real_export("other/armd_wide.csv", range=(0, 100), better="higher").cohort,
    "antidepressant": lambda: real_export("other/antidepressant_data.csv").cohort,
    "bdi": lambda: real_export("other/BDIdata.csv", repeats="mean").cohort,
}


def next_visit_summary(cohort, models=Plan().models, folds=5):  # noqa: B008
    """The paper's model takes the arm as an unshrunk covariate, if that serves it better."""
    scores = cross_validate(cohort, Settings(), Plan(models=models, folds=folds)).scores
    table = summary(next_visits(scores), cohort.study.scale).set_index("model")
    if (arm := cohort.study.arm) and "paper" in models:
        told = replace(cohort, study=cohort.study.model_copy(update={"covariates": (arm,)}))
        plan = Plan(models=("paper",), folds=folds, compare_covariates=False)
        scores = cross_validate(told, Settings(unshrunk=(arm,)), plan).scores
        table.loc["paper with the arm"] = summary(next_visits(scores), cohort.study.scale).iloc[0]
    return table


def main():
    start = time.perf_counter()
    cross_validate(real_cohort("simulated_easi.csv"), Settings(), Plan())
    print(
        f"Every model, 42 patients, 7 folds, loading included: {time.perf_counter() - start:.0f} s"
    )
    for name in sys.argv[1:] or COHORTS:
        table = next_visit_summary(COHORTS[name]())
        print(
            name, table[["crps", "lpd", "coverage50", "coverage90"]].round(3), sep="\n", flush=True
        )


if __name__ == "__main__":
    main()
