import io
import shutil
import zipfile

import pytest

from tests.workspace.test_stored_formats import SECOND
from undercurrent.errors import InputError
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.study_file import MARK, pack, unpack

SOURCE = Workspace(SECOND)


def packed():
    files = [each.path for each in (*SOURCE.networks(), *SOURCE.scenarios())]
    return pack(SOURCE, [SOURCE.fits()[0].folder, *files])


@pytest.mark.parametrize(
    "data", [packed, (SECOND / "study.zip").read_bytes], ids=["new", "format 1"]
)
def test_a_study_opens_whole_in_another_workspace(data):
    theirs = Workspace()
    assert unpack(theirs, data()) == 3
    [fit] = theirs.fits()
    assert fit.forecasts().equals(SOURCE.fits()[0].forecasts())
    assert theirs.scenarios()[0].network == theirs.networks()[0].path.stem
    shutil.rmtree(fit.folder / "analyses")
    assert unpack(theirs, data()) == 1
    assert SavedAnalysis.validations(fit)[0].is_finished


@pytest.mark.parametrize("name", ["../outside.json", f"networks/{'0' * 20}.json"])
def test_a_study_with_a_bad_part_adds_nothing(name):
    with zipfile.ZipFile(data := io.BytesIO(packed()), "a") as archive:
        archive.writestr(name, "{")
        archive.comment = MARK
    with pytest.raises(InputError):
        unpack(Workspace(), data.getvalue())
    assert not list(Workspace().root.parent.rglob("*.json"))
