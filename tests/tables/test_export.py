import pandas as pd

from undercurrent.tables.export import to_csv


def test_a_formula_stays_text_and_a_number_stays_a_number():
    table = pd.DataFrame(
        {"=name": ["=1+1", "@SUM(A1)", "-5", "a-b", None], "x": [-1.5, 2, 3, 4, 5]}
    )
    assert to_csv(table) == "'=name,x\n'=1+1,-1.5\n'@SUM(A1),2\n-5,3\na-b,4\n,5\n"
