"""New records for URLs that a result file has already, as a retry makes them.

They are appended to a file beside the result, and merged in by one rename. So whenever the process
is killed, the result has one record for each URL, and the next run finds the new ones.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from dcrawl._files import sync
from dcrawl._model.page import Page, key_of
from dcrawl._results.files import replacing, writing
from dcrawl._results.jsonl import mend_last_line, read_lines, to_lines


class Replacements:
    def __init__(self, result: Path) -> None:
        self._result = result
        self._path = result.with_name(f"{result.name}.retried")

    def __bool__(self) -> bool:
        return self._path.exists()

    def add(self, pages: Sequence[Page]) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(to_lines(pages))

    def sync(self) -> None:
        with writing(self._path):
            sync(self._path)

    def merge(self, without: Collection[str] = ()) -> None:
        """Put each new record in the place of the old one, and drop those of the keys `without`.

        All other lines stay as they are.
        """
        with writing(self._result), self._path.open("a+b") as new, replacing(self._result) as draft:
            mend_last_line(new, self._path)
            new.flush()
            offsets, offset = {}, 0
            for page, line in read_lines(self._path):
                offsets[key_of(page)], offset = offset, offset + len(line)
            for page, line in read_lines(self._result):
                if (key := key_of(page)) in without:
                    continue
                if key in offsets:
                    new.seek(offsets[key])
                draft.write(new.readline() if key in offsets else line)
        self.discard()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
