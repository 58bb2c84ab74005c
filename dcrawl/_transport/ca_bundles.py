"""Files for trusted roots that came as text.

requests takes roots only by path, and libcurl keeps them parsed only if they came from a file.
"""

import os
import tempfile
from pathlib import Path


class CaBundles:
    """A path never stands for two texts, so connections can be told apart by it."""

    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}

    def path_of(self, pem: str) -> str:
        """OSError if no file can be written."""
        path = self._paths.get(pem)
        if path is None or not path.exists():  # a worker can outlive the system's temporary files
            fd, name = tempfile.mkstemp(prefix="dcrawl-", suffix=".pem")
            path = Path(name)
            try:
                with os.fdopen(fd, "wb") as file:
                    file.write(pem.encode(errors="replace"))
            except OSError:
                path.unlink()
                raise
            self._paths[pem] = path
        return str(path)

    def close(self) -> None:
        for path in self._paths.values():
            path.unlink(missing_ok=True)
