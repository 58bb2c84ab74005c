"""The URLs that redirected in earlier updates of a folder.

They have no files, but pages lie behind them. So one that turns the crawler away hides pages,
unlike a URL that always did, such as a login.
"""

from pathlib import Path

from dcrawl._results.files import replacing


class Redirects:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.earlier = set(path.read_text("utf-8", "replace").split()) if path.exists() else set()
        self.current: set[str] = set()

    def save(self, keep_earlier: bool) -> None:
        urls = self.current | self.earlier if keep_earlier else self.current
        if urls != self.earlier:
            with replacing(self._path) as file:
                file.writelines(f"{url}\n".encode() for url in sorted(urls))
