"""Exporting a spider's items in place of the records that hold them."""

from dcrawl._results.items.picker import ItemPicker, require_items
from dcrawl._results.items.writer import write

__all__ = ["ItemPicker", "require_items", "write"]
