"""--check-external and --assets: requests links and assets once, to see whether they work."""

from dcrawl._worker.extensions.link_checks.chains import further_checks
from dcrawl._worker.extensions.link_checks.extension import LinkChecks
from dcrawl._worker.extensions.link_checks.sender import CheckSender

__all__ = ["CheckSender", "LinkChecks", "further_checks"]
