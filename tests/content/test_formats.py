import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.content.support import URL, enriched, markdown, text

HERE = "https://example.com/docs/"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<h2>Use <code>it</code><a href="#use">¶</a></h2>', "## Use `it`"),
        ('<h2><a href="#use">Use</a></h2>', "## Use"),
        ("<p>a <b> b </b><i>c</i><br>d", "a **b** *c*  \nd"),
        ('<a href="next#top" title="t">on</a>', f"[on]({HERE}next#top)"),
        ('<a href="#top">up</a>', f"[up]({URL}#top)"),
        ('<base href="/v2/"><a href="a b">x</a>', "[x](https://example.com/v2/a%20b)"),
        ('<a href="mailto:a@example.com">write</a>', "[write](mailto:a@example.com)"),
        ('<a href=" java\nscript:go()">go</a>', "go"),
        ('<a href="c"><h3>Card</h3>more</a>', f"### [Card]({HERE}c)\n\n[more]({HERE}c)"),
        ('<img src="a.png" alt="A">', f"![A]({HERE}a.png)"),
        ('<img src="data:," data-src="a.png" alt="A">', f"![A]({HERE}a.png)"),
        ('<img src="data:image/png;base64,AAAA" alt="A">', "A"),
        ("<ul><li>a<ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ol><li>a</li><ol><li>b</ol><li>c</ol>", "1. a\n   1. b\n2. c"),
        ("<ul><li>a</ul><ol><li>b</ol>", "- a\n\n1. b"),
        ('<ol start="3"><li>a<li>b</ol>', "3. a\n4. b"),
        ("<blockquote>said</blockquote>", "> said"),
        ("<blockquote>one</blockquote><blockquote>two</blockquote>", "> one\n\n> two"),
        ("2<sup>8</sup>", "2<sup>8</sup>"),
        ('<math alttext="x^2"><mi>x</mi><mn>2</mn></math>', "$x^2$"),
        ('<dl><dt class="sig">f(<em>a</em>, *)<dd>Does it.</dl>', "`f(a, *)`\n\nDoes it."),
        ("<b>Note:</b>this", "Note:this"),
        ("<b>$7<i>/hour</i></b>", "**$7/hour**"),
        ("<b>a</b><b>b</b> <code>c</code><code>d</code>", "**ab** `cd`"),
        ("<code>a`b</code> <code>`</code>", "``a`b`` `` ` ``"),
        ('<code><a href="a">x</a>[]</code>', f"[`x`]({HERE}a)`[]`"),
        ('<a href="a"><code>x]</code></a>', f"[`x]`]({HERE}a)"),
        ('<a href="a"><code>]:x</code></a>', f"&#32;[`]:x`]({HERE}a)"),
        ('<a href="a(">[1] [</a>', f"[[1] \\[]({HERE}a\\()"),
        (f'<a href="a">{HERE}a</a>', f"<{HERE}a>"),
        ('<a href="mailto:a@example.com">a@example.com</a>', "<a@example.com>"),
        ('<a href="mailto:script">script</a>', "[script](mailto:script)"),
        ('<h2><img src="a" alt="New">C #</h2>', "## New C \\#"),
        ('<h2><a href="a"><img src="a"></a></h2>', ""),
        ("<ol><li>a</ol><ol><li>b</ol>", "1. a\n\n1) b"),
        ('<ul><li>a<ol start="3"><li>b</ol></ul>', "- a\n\n  3. b"),
        ("<ul><li>a<pre>b</pre><li>c</ul>", "- a\n\n  ```\n  b\n  ```\n\n- c"),
        ("<ul><li>a<li>b<pre>c</pre></ul>", "- a\n- b\n\n  ```\n  c\n  ```"),
        ("<ul><li>a<br><b>b</b><p>c</ul>", "- a  \n  **b**\n\n  c"),
        ("<ul><li>[x] a</ul>", "- \\[x] a"),
        ("<ul><li><table><th>a</table></ul>", "-\n    | a |\n    | --- |"),
        ("a<blockquote><ul><li>b</ul>c</blockquote>", "a\n> - b\n>\n> c"),
    ],
)
def test_markdown(markup, expected):
    assert markdown(markup) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<pre>a\n\n  b &lt; *c*</pre>", "```\na\n\n  b < *c*\n```"),
        ("<pre>```</pre>", "````\n```\n````"),
        ('<pre><code class="hljs language-c++">a</code></pre>', "```c++\na\n```"),
        ('<div class="highlight-sql"><div class="highlight"><pre>a</pre>', "```sql\na\n```"),
        ('<div class="highlight-default"><pre>a</pre>', "```\na\n```"),
        ('<pre data-lang="go">a<button>Copy</button></pre>', "```go\na\n```"),
        ("<pre><div>a</div><div> b<br></div><div>c</div></pre>", "```\na\n b\nc\n```"),
        ('<pre><ol class="linenums"><li>a</li><li> b</li></ol></pre>', "```\na\n b\n```"),
        ("<pre><table><tr><td><td>a<tr><td><td> b</table></pre>", "```\na\n b\n```"),
        ("<pre><p>a</p><p>b</p>\n<p>c</p></pre>", "```\na\nb\nc\n```"),
        ('<pre><span class="linenos">1</span>a</pre>', "```\na\n```"),
        ('<table><td class="linenos"><pre>1\n2</pre><td><pre>a\nb</pre>', "```\na\nb\n```"),
    ],
)
def test_code_blocks(markup, expected):
    assert markdown(markup) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>a<th>b<tr><td>1|2<td>", "| a | b |\n| --- | --- |\n| 1\\|2 |  |"),
        ("<tr><td rowspan=2>a<td>b<tr><td>c", "| a | b |\n| --- | --- |\n|  | c |"),
        (
            "<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c",
            "| a | | b |\n| --- | --- | --- |\n|  |  | c |",
        ),
        ("<caption>1-2 <tt>-c</tt></caption><tr><th>a", "*1\\-2 `-c`*\n\n| a |\n| --- |"),
        ("<tr><th>a<tr><td><ul><li>x<li>y</ul>", "| a |\n| --- |\n| x<br>y |"),
        ("<tr><th>a<tr><td><pre>x\ny</pre>", "| a |\n| --- |\n| `x`<br>`y` |"),
        ("<thead><th>a<tfoot><td>sum<tbody><td>1", "| a |\n| --- |\n| 1 |\n| sum |"),
        ("<tr><td><h2>Layout</h2><td>only", "## Layout\n\nonly"),
        ("<tr><td><table><tr><th>in<tr><td>1</table>", "| in |\n| --- |\n| 1 |"),
    ],
)
def test_tables(rows, expected):
    assert markdown(f"<table>{rows}</table>") == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("C++ (a = 1), a &lt; b, snake_case, [1]", "C++ (a = 1), a < b, snake_case, [1]"),
        ("&lt;script&gt;", "\\<script>"),
        ("[x](javascript:go())", "[x\\](javascript:go())"),
        ("__init__ *args `", "\\_\\_init\\_\\_ \\*args \\`"),
        ("&amp;lt;", "\\&lt;"),
        ("# 1", "\\# 1"),
        ("~a~ b", "\\~a~ b"),
        ("~/a, n &lt;5", "~/a, n <5"),
        ("&lt;1@example.com&gt;", "\\<1@example.com>"),
        ("| a |<br>|---|", "| a |  \n\\|---|"),
        ('Go!<a href="a">on</a>', f"Go\\![on]({HERE}a)"),
        ('<img src="a" alt="&lt;b>">', f"![\\<b>]({HERE}a)"),
        ("a|<br>:-|", "a|  \n\\:-|"),
        ("---<br>a<br>===", "\\---  \na  \n\\==="),
        ("1. a<br>1. b<br>2. c", "1\\. a  \n1\\. b  \n2. c"),
        ("<s>~a</s>", "~~\\~a~~"),
        ("\x01 \x01 # a", "\\# a"),
        ("a\x1b[2J\ufdd0", "a[2J"),
    ],
)
def test_text_stays_text_in_markdown(written, expected):
    assert markdown(f"<p>{written}") == expected


SIGNS = [*"*_`~[]()<>!#-+=|\\:&. a", "1.", "---", "@a.b>", "<b>", "&amp;", "```", "](x)", "]: x"]
TAGS = ["a href=/", "b", "blockquote", "br", "code", "h2", "i", "li", "p", "pre", "s", "ul"]
PIECES = [*map(escape, SIGNS), *(f"<{tag}>" for tag in TAGS), "</a>", "</b>", "</code>"]


def letters_and_tags(html):
    """Leaves out the signs of emphasis, which a reader may show where spans meet."""
    body = LexborHTMLParser(f"<body>{html}".replace("<s>", "<del>")).body
    return re.sub(r"[\s*~]", "", body.text()), {node.tag for node in body.traverse()}


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=3, max_size=12).map("".join))
def test_markdown_reads_back_as_the_same_text_with_no_new_markup(markup):
    page = enriched(markup, content=["markdown", "html"])
    letters, tags = letters_and_tags(page.html)
    read_back = MarkdownIt().enable(["strikethrough", "table"]).render(page.markdown)
    letters_read, tags_read = letters_and_tags(read_back)
    assert letters_read == letters
    assert tags_read <= tags | {"p"}


def test_text_keeps_paragraphs_and_lines():
    markup = """<h1>T</h1><p>a <b>b</b>c
        &lt;d&gt;<br>e</p><pre>if x:\n\n    y</pre><ul><li>1<ul><li>2</ul><li>3</ul>
        <table><tr><th>k<th>v<tr><td><td><p>x<p>y</table>end"""
    assert text(markup) == "T\n\na bc <d>\ne\n\nif x:\n\n    y\n\n1\n2\n3\n\nk\tv\n\tx y\n\nend"


def test_html_has_nothing_that_runs():
    markup = """<p onclick="go()" style="color: red">a <a href="javascript:go()">b</a>
        <a href='c#"><script>' onmouseover="go()">c</a> <img src="d" alt='"' onerror="go()">
        <script>go()</script><iframe src="e"></iframe><svg onload="go()"></svg>&lt;b&gt;"""
    assert enriched(markup, content="html").html == (
        f'<p>a b <a href="{HERE}c#%22%3E%3Cscript%3E">c</a> '
        f'<img src="{HERE}d" alt="&quot;"> &lt;b&gt;</p>'
    )


def test_only_what_is_asked_for_is_kept():
    page = enriched("<p>a", content="html")
    assert [page.markdown, page.text, page.audit, page.assets, page.extracted] == [None] * 5
