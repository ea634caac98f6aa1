"""A study as one file, for a colleague: a ZIP of saved work, as it lies in a workspace."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from undercurrent.errors import InputError
from undercurrent.files import private_folder, remove, scrap
from undercurrent.tables.files import MAX_BYTES, check_bytes
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.store import Workspace

MARK = b"undercurrent-study 1"
MAX_FILES = 10_000

_KEY, _FILE = "[0-9a-f]{20}", r"(?!status\.)[a-z]+\.(json|parquet|nc)"
_KEPT = re.compile(
    rf"fits/{_KEY}/(analyses/{_KEY}/)?{_FILE}|(networks/|scenarios/[a-z0-9-]+\.){_KEY}\.json"
)


def pack(workspace: Workspace, paths: Collection[Path]) -> bytes:
    """`paths` are finished fits' folders, and networks' and scenarios' files."""
    analyses = (folder for path in paths for folder in path.glob("analyses/*"))
    # One would spoil the whole.
    damaged = {folder for folder in analyses if SavedAnalysis(folder).fault()}
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = MARK
        for file in sorted(member for path in paths for member in (path, *path.rglob("*"))):
            name = file.relative_to(workspace.root).as_posix()
            if _KEPT.fullmatch(name) and file.parent not in damaged:
                archive.write(file, name)
    return data.getvalue()


@contextmanager
def opened(data: bytes, beside: Workspace) -> Iterator[Workspace]:
    """The study as a workspace of its own, for a while. All of it has been read once."""
    study = Workspace(scrap(private_folder(beside.root)))
    try:
        _extract(data, study.root)
        for fit in study.fits():
            for work in (fit, *map(SavedAnalysis, fit.folder.glob("analyses/*"))):
                work.read_all()
        for network in study.networks():
            network.rbn()
        for scenario in study.scenarios():
            scenario.scenario()
        yield study
    finally:
        remove(study.root)


def unpack(workspace: Workspace, data: bytes) -> int:
    """Nothing is added unless all of it opens, and nothing is replaced. Returns how much is new."""
    with opened(data, workspace) as study:
        count = 0
        for path in [*study.root.glob("*/*"), *study.root.glob("fits/*/analyses/*")]:
            place = workspace.root / path.relative_to(study.root)
            if path.exists() and not place.exists():
                private_folder(place.parent)
                path.replace(place)
                count += 1
        return count


def _extract(data: bytes, folder: Path) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if archive.comment != MARK or not all(_KEPT.fullmatch(m.filename) for m in members):
                raise InputError("This is not a study file, or is from a later Undercurrent.")
            if len(members) > MAX_FILES:
                raise InputError(f"A study file holds up to {MAX_FILES:,} files.")
            check_bytes(sum(member.file_size for member in members), "The study", 4 * MAX_BYTES)
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise InputError("This is not a study file, or it is damaged.") from error
