"""The folder of one job. It starts as a request, and is whole once result.json is there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.files import atomically, private_folder, remove, scrap, write_text
from undercurrent.records import Frozen


class Damaged(InputError):
    pass


def key_of(*parts: str) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class SavedWork:
    folder: Path
    NOUN: ClassVar[str]
    FORMAT_VERSION: ClassVar[int]

    @classmethod
    def requested(cls, folder: Path, request: Frozen, tables: Mapping[str, pd.DataFrame]) -> Self:
        """Save the request, unless the same one is there already."""
        private_folder(folder.parent)
        saved = cls(folder)
        if folder.exists():
            try:
                saved.read_all()
            except Damaged:
                saved.delete()  # all that it held follows from this request
        try:
            if not folder.exists():
                with atomically(folder) as new:
                    new.mkdir()
                    cls(new).write_tables(tables)
                    write_text(new / "request.json", request.model_dump_json(indent=1))
        except OSError as error:
            if not folder.exists():  # else the same request has just won the race
                raise InputError(f"Cannot save the {cls.NOUN}: {error.strerror}.") from error
        return saved

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()

    def delete(self) -> None:
        # Moved first, so that a worker on it stops at once and writes nothing back.
        with suppress(FileNotFoundError):
            remove(self.folder.replace(scrap(self.folder.parent)))

    def table(self, name: str) -> pd.DataFrame:
        with self._reading():
            return pd.read_parquet(self.folder / f"{name}.parquet")

    def write_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            with atomically(self.folder / f"{name}.parquet") as temporary:
                table.to_parquet(temporary)

    def write_result(self, result: Frozen) -> None:
        write_text(self.folder / "result.json", result.model_dump_json(indent=1))

    def read_all(self) -> None:
        raise NotImplementedError

    def fault(self) -> str:
        """Why it does not open whole, or nothing."""
        try:
            self.read_all()
        except InputError as error:
            return str(error)
        return ""

    def _record[R: Frozen](self, name: str, kind: type[R]) -> R:
        with self._reading():
            content = json.loads((self.folder / f"{name}.json").read_bytes())
            if dict(content).get("version", 0) > self.FORMAT_VERSION:
                raise InputError(
                    f"This {self.NOUN} is from a later Undercurrent. Update to open it."
                )
            return kind.model_validate(content)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Damaged(
                f"The saved {self.NOUN} {self.key} is damaged or gone. Make it again from its "
                "data, or delete it."
            ) from error
