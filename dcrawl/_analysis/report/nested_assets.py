"""Traces an asset back through the style sheets, modules and frames that name it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dcrawl._analysis.graph import Node, id_of
from dcrawl._model.page import Page


class AssetChains:
    """URLs are given by their ids in the link graph."""

    def __init__(self, files: Iterable[Node], records: Iterable[Page]) -> None:
        self.named_in: defaultdict[int, list[str]] = defaultdict(list)  # the URLs of those files
        self._redirects_to: defaultdict[int, list[int]] = defaultdict(list)
        for node in files:
            for asset in node.assets:
                self.named_in[asset].append(node.page.url)
        for page in records if self.named_in else ():
            if page.redirect_to:
                self._redirects_to[id_of(page.redirect_to)].append(id_of(page.url))

    def leading_to(self, asset: int) -> Iterator[int]:
        """Yield all that makes a browser load the asset, through any imports and redirects."""
        found = list(map(id_of, self.named_in.get(asset, ())))
        seen = set(found)
        for file in found:
            yield file
            importers = map(id_of, self.named_in.get(file, ()))
            for source in *importers, *self._redirects_to.get(file, ()):
                if source not in seen:
                    seen.add(source)
                    found.append(source)
