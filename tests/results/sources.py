"""Made-up results."""

from dcrawl._model.options import Options
from dcrawl._model.status import SiteStatus, Status
from dcrawl._results.metadata import Metadata

HOME = "https://site.test/"


class Given:
    name = "given"
    is_crawl = False

    def __init__(self, pages, described=None):
        self.pages = pages
        self.described = described

    def metadata(self):
        return self.described

    def batches(self, content=True):
        return (self.pages[start : start + 100] for start in range(0, len(self.pages), 100))


def metadata(finished=0, state="done", verdict="complete", seeds=(HOME,), **options):
    described = Metadata.of(list(seeds), Options.parse(options))
    described.status = Status(name="made-up", id="1", state=state, finished=finished)
    described.sites = [SiteStatus(site="site.test", verdict=verdict)]
    return described


def snapshot(folder):
    """Differs if any file has been touched."""
    return {
        str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime)
        for path in folder.rglob("*")
        if path.is_file()
    }
