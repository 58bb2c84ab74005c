"""Temporary files for CA certificates that arrive as text.

requests takes them only by path, and libcurl caches them only if they come from a file.
"""

import os
import tempfile
from pathlib import Path


class CaBundles:
    """Keeps one file for each distinct text, so a path identifies what a connection trusts."""

    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}

    def path_of(self, pem: str) -> str:
        """Return the path of a file that holds `pem`. Raises OSError if none can be written."""
        path = self._paths.get(pem)
        if path is None or not path.exists():  # the system may clear old temporary files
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
