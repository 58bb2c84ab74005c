"""Text made of the pieces that parsers stumble over. Purely random text seldom gets that far."""

from hypothesis import strategies as st


def jumbles(*pieces, max_size=10):
    return st.lists(st.sampled_from(pieces) | st.characters(), max_size=max_size).map("".join)


hrefs = jumbles(
    *(
        "http:",
        "https:",
        "http://",
        "https://",
        "HTTP://",
        "ftp:",
        "//",
        "/",
        "\\",
        ".",
        "..",
        "../",
    ),
    *("a", "b.test", "bücher", "xn--", "0x7f.1", "[::1]", ":80", ":8443", "me:pw@"),
    *("?", "#", "%", "%2e", "%20", " ", "\t", "\n", "\x00", "\xa0", "|", "^", "'"),
    max_size=6,
)
bases = st.sampled_from(
    [
        "http://site.test/",
        "https://site.test/",
        "http://site.test:8000/d/page",
        "http://site.test/d/page",
        "http://site.test/d/other?q=/x/y",
        "https://[::1]/d//e/?",
    ]
)
