from undercurrent.examples import TRIAL_SCORES
from undercurrent.examples.trial import BIOMARKERS, simulated_trial, template_file
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.reading import read_table


def test_the_trial_has_the_papers_design():
    trial = simulated_trial()
    assert trial.equals(simulated_trial())
    assert (trial["patient"].nunique(), len(BIOMARKERS)) == (42, 26)
    assert sorted(trial["week"].unique()) == [0, 2, 4, 8, 12, 24]
    assert 0 < trial["FLG mutation"].isna().mean() < 0.3
    for score in TRIAL_SCORES:
        assert trial[score].between(0, known_scale(score).high).all()


def test_the_template_reads_with_no_questions_and_as_simulated():
    cohort = read_cohort(read_table(template_file(), "simulated-template.csv")).cohort
    assert (len(cohort.patients), cohort.study.simulated) == (3, True)
