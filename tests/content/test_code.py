import pytest

from tests.content.support import converted

CODE = "if a:\n\n    b()"
LINES = CODE.split("\n")


def each(line):
    return "".join(line.format(n=n, code=code) for n, code in enumerate(LINES, 1))


LAYOUTS = {
    "Pygments": '<div class="highlight-python"><table class="highlighttable"><tr>'
    f'<td class="linenos"><div><pre>1\n2\n3</pre></div><td class="code"><pre>{CODE}</pre>'
    "</table></div>",
    "Chroma's table": '<div class="chroma"><table class="lntable"><tr><td class="lntd"><pre><code>'
    + each('<span class="lnt">{n}\n</span>')
    + f'</code></pre><td class="lntd"><pre><code data-lang="python">{CODE}</code></pre>'
    "</table></div>",
    "Chroma's styles": '<pre><code class="language-python">'
    + each('<span><span style="user-select:none">{n}</span><span>{code}\n</span></span>')
    + "</code></pre>",
    "Rouge": '<div class="language-python highlighter-rouge"><div><pre><code><table><tr>'
    '<td class="rouge-gutter gl"><pre class="lineno">1\n2\n3\n</pre>'
    f'<td class="rouge-code"><pre>{CODE}\n</pre></table></code></pre></div></div>',
    "Hexo": '<figure class="highlight python"><table><tr><td class="gutter"><pre>'
    + each('<span class="line">{n}</span><br>')
    + '</pre><td class="code"><pre>'
    + each('<span class="line">{code}</span><br>')
    + "</pre></table></figure>",
    "GitHub": '<table class="highlight" data-tagsearch-lang="Python">'
    + each(
        '<tr>\n <td class="blob-num" data-line-number={n}></td>\n <td class="blob-code">{code}</td>'
    )
    + "</table>",
    "highlight.js": '<pre><code class="hljs python"><table class="hljs-ln">'
    + each('<tr><td class="hljs-ln-numbers"><div></div><td class="hljs-ln-code">{code}')
    + "</table></code></pre>",
    "SyntaxHighlighter": '<div class="syntaxhighlighter  python"><table><tr><td class="gutter">'
    + each('<div class="line">{n}</div>')
    + '<td class="code"><div>'
    + each('<div class="line"><code>{code}</code></div>').replace("    ", "&nbsp;" * 4)
    + "</div></table></div>",
    "Prism": f'<div class="code-toolbar"><pre class="language-python"><code>{CODE}'
    '<span class="line-numbers-rows"><span></span></span></code></pre>'
    '<div class="toolbar"><span>Python</span><button>Copy</button></div></div>',
    "Prism in React": '<pre class="prism-code language-python"><code>'
    + each('<span class="token-line"><span>{code}</span><br></span>')
    + "</code></pre>",
    "Prism in Gatsby": '<pre class="language-python">'
    '<span class="gatsby-highlight-code-line">if a:</span><span class="gatsby-highlight-code-line">'
    "</span>    b()</pre>",
    "numbers without a class": '<pre class="language-python">'
    + each("<div><span>{n}</span><div>{code}</div></div>")
    + "</pre>",
    "Shiki": '<div class="language-python"><button class="copy"></button>'
    '<span class="lang">python</span><pre class="shiki"><code>'
    + each('<span class="line">{code}</span>\n')
    + "</code></pre></div>",
    "Shiki without line ends": '<pre data-language="python"><code>'
    + each('<span data-line="">{code}</span>')
    + "</code></pre>",
    "Expressive Code": '<figure><figcaption><span class="sr-only">Terminal</span></figcaption>'
    '<pre data-language="python"><code>'
    + each(
        '<div class="ec-line"><div class="gutter"><div class="ln">{n}</div></div>'
        '<div class="code">{code}</div></div>'
    )
    + '</code></pre><div class="copy"><button>Copy</button></div></figure>',
    "CodeMirror 5": '<div class="CodeMirror" data-lang="python"><div><pre>xxxx</pre></div>'
    + each('<div><div>{n}</div><pre class="CodeMirror-line">{code}&#8203;</pre></div>')
    + "</div>",
    "CodeMirror 6": '<div class="cm-gutters" aria-hidden="true">1</div>'
    '<div class="cm-content" data-language="python">'
    + each('<div class="cm-line">{code}<br></div>')
    + "</div>",
    "lines as blocks": '<pre lang="python">'
    + each('<span style="display: block">{code}</span>')
    + "</pre>",
    "lines without a pre": '<div class="highlight language-python">'
    + each('<div class="line">{code}</div>')
    + "</div>",
    "a header that names the language": '<div><div class="header">Python<button>Copy</button></div>'
    f'<pre><code class="language-python">{CODE}</code></pre></div>',
    "pasted from an editor": '<div class="lang-python" style="font: Consolas; white-space: pre">'
    + each("<div>{code}</div>")
    + "</div>",
}


@pytest.mark.parametrize("markup", LAYOUTS.values(), ids=LAYOUTS)
def test_code_keeps_its_lines_and_language(markup):
    assert converted(markup) == f"```python\n{CODE}\n```"
    assert converted(markup, "text") == CODE


def test_a_title_comes_before_its_code():
    markup = '<table><tr><th>&lt;a>.py<tr><td class="linenos"><pre>1</pre><td><pre>b</pre></table>'
    assert converted(markup) == "\\<a>.py\n\n```\nb\n```"


@pytest.mark.parametrize(
    "rows",
    [
        '<tr><td>1<td class="code">GB<tr><td>2<td class="code">FR',
        '<tr><th>Step<th>Run<tr><td class="lineno">1<td><pre>ls</pre>',
        '<tr><td class="no-gutter">Small<td>4<tr><td>Large<td>9',
        '<tr><td class="no-gutter">1<td>Ann<tr><td>2<td>Bob',
    ],
)
def test_a_numbered_table_is_not_code(rows):
    assert "| --- | --- |" in converted(f"<table>{rows}</table>")


def test_numbers_that_are_code_stay():
    assert converted('<pre><span class="line">1</span><span class="line">2</span></pre>') == (
        "```\n1\n2\n```"
    )


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="fragment">' + each('<div class="line">{code}</div>\n') + "</div>",
        '<div class="view-lines">' + each('<div class="view-line">{code}</div>') + "</div>",
        f'<pre><code>{CODE}</code><small class="shcb-language">Code language: Python</small></pre>',
    ],
    ids=["Doxygen", "Monaco", "WordPress"],
)
def test_code_that_names_no_language(markup):
    assert converted(markup) == f"```\n{CODE}\n```"
