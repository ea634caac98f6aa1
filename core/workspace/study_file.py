"""A study as one file, for a colleague: a ZIP of saved work, as it lies in a workspace."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from core.errors import InputError
from core.tables.files import MAX_BYTES, check_bytes
from core.workspace.files import private_folder
from core.workspace.store import Workspace

MARK = b"undercurrent-study 1"
MAX_FILES = 10_000

_KEY, _FILE = "[0-9a-f]{20}", r"(?!status\.)[a-z]+\.(json|parquet|nc)"
_KEPT = re.compile(
    rf"fits/{_KEY}/(analyses/{_KEY}/)?{_FILE}|(networks/|scenarios/[a-z0-9-]+\.){_KEY}\.json"
)


def pack(workspace: Workspace, paths: Iterable[Path]) -> bytes:
    """`paths` are finished fits' folders, and networks' and scenarios' files."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = MARK
        for file in sorted(own for path in paths for own in (path, *path.rglob("*"))):
            if _KEPT.fullmatch(name := file.relative_to(workspace.root).as_posix()):
                archive.write(file, name)
    return data.getvalue()


def unpack(workspace: Workspace, data: bytes) -> int:
    """Nothing is added unless all of it opens, and nothing is replaced. Returns how much is new."""
    with TemporaryDirectory(prefix=".", dir=private_folder(workspace.root)) as folder:
        arrived = Workspace(Path(folder))
        _extract(data, arrived.root)
        for fit in arrived.fits():
            fit.read_all()
        for network in arrived.networks():
            network.rbn()
        for scenario in arrived.scenarios():
            scenario.scenario()
        count = 0
        for path in [*arrived.root.glob("*/*"), *arrived.root.glob("fits/*/analyses/*")]:
            if path.exists() and not (place := workspace.root / path.relative_to(folder)).exists():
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
