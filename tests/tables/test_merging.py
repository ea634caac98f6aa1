import pandas as pd
import pytest

from tests.real_data import real_tables
from undercurrent.errors import InputError, Question
from undercurrent.tables.barcodes import match
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table
from undercurrent.tables.survival import to_died

CLINICAL = "PATIENT_ID,AGE\nTCGA-AA-0001,50\nTCGA-AA-0002,60\nTCGA-AA-0003,70\n"


def merged(*texts):
    return merge([read_table(text.encode(), f"t{i}.csv") for i, text in enumerate(texts)])


@pytest.mark.parametrize(
    "genes",
    [
        "sample,ESR1,ATM\nTCGA-AA-0002-01A,2.5,1\nTCGA-AA-0001-01A,1.5,1\nTCGA-ZZ-0009-01A,9,1\n",
        "Hugo_Symbol,Entrez_Gene_Id,TCGA.AA.0002,TCGA.AA.0001,TCGA.ZZ.0009\nESR1,2099,2.5,1.5,9\nATM,472,1,1,1\n",
        "TCGA-AA-0002,Gene,TCGA-AA-0001,TCGA-ZZ-0009\n2.5,ESR1,1.5,9\n1,ATM,1,1\n",
        ";tcga-aa-0002;tcga-aa-0001;tcga-zz-0009\nesr1|2099;2,5;1,5;9\n\nATM|472;1;1;1\n",
        "id,ESR1_rnaseq\nTCGA-AA-0001-11,7\nTCGA-AA-0001-06,8\nTCGA-AA-0001-01,1.5\n"
        "TCGA-AA-0002-01,2.5\nTCGA-AA-0002-01,2.50\nTCGA-AA-0003-11,3\nTCGA-ZZ-0009-01,9\n",
    ],
)
def test_genes_join_however_they_are_laid_out(genes):
    for both in (merged(CLINICAL, genes), merged(genes, CLINICAL)):
        assert both.numbers("ESR1").fillna(-1).tolist() == [1.5, 2.5, -1]
        assert both.unmatched()["patient"].str[8:12].tolist() == ["0003", "0009"]


def test_a_table_with_both_names_links_samples_to_patients():
    both = merged(
        "patient,age\nAnn,50\nBo,60\n",
        "gene,s2,s1\nATM,2,1\nATR,0,0\n",
        "sample id,patient id\ns1,Ann\ns2,Bo\n",
    )
    assert both.numbers("ATM").to_dict() == {"Ann": 1, "Bo": 2}


def test_loose_spellings_match_only_where_there_is_no_doubt():
    known = {name: name for name in ("007", "1-11", "BR:HS 578T", "A:X1", "B:X1", "P-2", "p2")}
    found = match(["7", "11-1", "HS578T", "X1", "P2", "A:X2"], known)
    assert found == {"7": "007", "HS578T": "BR:HS 578T"}


def test_numbered_samples_are_not_taken_for_numbered_patients():
    clinical = "patient_id,age\n1,50\n2,60\n3,70\n"
    both = merged(clinical, "sample_id,patient_id,ATM\n1,3,30\n2,1,10\n3,4,40\n")
    assert both.numbers("ATM").fillna(-1).tolist() == [10, -1, 30]
    with pytest.raises(InputError, match="two ways that disagree"):
        merged(clinical, "sample_id,tube_id,ATM\n1,3,30\n2,1,10\n3,2,40\n")


@pytest.mark.parametrize(
    ("ours", "theirs"), [("P001", "P1"), ("1001", "X1001"), ("P001", "P001 (normal)")]
)
def test_a_matrix_from_r_joins_by_loose_names_but_not_its_normal_tissue(ours, theirs):
    both = merged(
        f"Drug,MRN,age\na,{ours},50\nb,S7,60\nc,,70\n", f"{theirs}\tS7\nATM\t1\t2\nATR\t3\t4\n"
    )
    assert both.numbers("ATM").fillna(-1).tolist() == [-1 if "normal" in theirs else 1, 2]
    assert "row 4" in both.unmatched()["patient"].tolist()


def test_every_word_for_death_counts_whatever_else_is_asked():
    status = pd.Series(["Alive", "Dead", "Deceased", "Moved away", "Lost to follow-up"], name="x")
    with pytest.raises(Question) as caught:
        to_died(status)
    answers = [to_died(status, choice).tolist() for choice in caught.value.choices]
    assert answers == [[0, 1, 1, 0, 0], [0, 1, 1, 1, 0]]


def test_two_values_for_one_patient_are_asked_about():
    both = merged(CLINICAL, "gene,TCGA-AA-0001,TCGA-AA-0002,TCGA-AA-0001\nATM,1,2,3\nATR,1,2,1\n")
    assert both.numbers("ATR").tolist()[:2] == [1, 2]
    with pytest.raises(Question, match="1 patient: TCGA-AA-0001"):
        both.numbers("ATM")
    assert [both.numbers("ATM", how).iloc[0] for how in ("first", "mean")] == [1, 2]


def test_a_table_of_other_patients_is_refused():
    with pytest.raises(InputError, match=r"No patient of t1.csv \(a, b\) is in t0.csv"):
        merged(CLINICAL, "id,ATM\na,1\nb,2\n")


def test_the_three_spellings_of_the_cell_lines():
    lines = real_tables("nci60", "drug.txt", "gene_exp.csv", "CELLMINER_CELL_LINE_METADATA.txt")
    assert len(lines.in_every_table) == 60
    assert lines.numbers("SLFN11").corr(lines.numbers("topotecan", "mean")) == pytest.approx(
        0.77, abs=0.02
    )


def test_expression_and_methylation_of_one_gene_stay_apart():
    both = real_tables(
        "tcga_glioma", "gbm_methylmix_expression.tsv", "gbm_methylmix_methylation.tsv"
    )
    with pytest.raises(InputError, match=r"Use MGMT \[gbm_methylmix_expression\] or"):
        both.numbers("MGMT")
    expression, methylation = (
        both.numbers(f"MGMT [{kind}]") for kind in ("expression", "methylation")
    )
    assert expression.corr(methylation, "spearman") == pytest.approx(-0.66, abs=0.01)
