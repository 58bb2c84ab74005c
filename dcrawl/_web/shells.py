"""Pages that are empty until their scripts run."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

MOST_SHELL_TEXT = 1000  # bytes; a page with more is not even looked at


def is_script_shell(markup: bytes) -> bool:
    tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
    tree.strip_tags(["script", "style", "noscript"])
    return tree.body is not None and not tree.tags("a") and len(tree.body.text(strip=True)) < 40
