from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.content.support import converted

MATHJAX = '<script src="/mathjax.js"></script>'
HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
TEX = r"\frac{1}{2}"
ANNOTATED = (
    f'<semantics>{HALF}<annotation encoding="application/x-tex">{TEX}</annotation></semantics>'
)
KATEX = (
    '<span class="katex-html" aria-hidden="true"><span class="mfrac">'
    '<span class="vlist-t vlist-t2">'
    '<span class="vlist-r"><span class="vlist"><span>2</span><span></span><span>1</span></span>'
    "</span></span></span></span>"
)
HALVES = {
    "script": f'<script type="math/tex">{TEX}</script>',
    "text": rf"\({TEX}\)",
    "dollars": f"{MATHJAX}${TEX}$",
    "MathML": f"<math>{HALF}</math>",
    "MathML with a prefix": f"<math>{HALF}</math>".replace("<m", "<mml:m").replace("</", "</mml:"),
    "MathML in a script": f'<script type="math/mml"><math>{HALF}</math></script>',
    "Pandoc": f'<span class="math inline">{TEX}</span>',
    "annotation": f"<math>{ANNOTATED}</math>",
    "KaTeX": f'<span class="katex"><span><math>{ANNOTATED}</math></span>{KATEX}</span>',
    "KaTeX's drawing": f'<span class="katex">{KATEX}</span>',
    "MathJax 2": '<span class="MathJax_Preview">1/2</span><span class="MathJax"><nobr>12</nobr>'
    f'<span><math>{HALF}</math></span></span><script type="math/tex">{TEX}</script>',
    "MathJax 3": f"<mjx-container><svg></svg><span><math>{HALF}</math></span></mjx-container>",
    "MathJax's SVG": '<mjx-container><svg><g data-mml-node="mfrac"><g data-mml-node="mn">'
    '<use data-c="31"/></g><g data-mml-node="mn"><use data-c="32"/></g></g></svg></mjx-container>',
    "MathJax's HTML": '<mjx-container><mjx-mfrac><mjx-num><mjx-mn><mjx-c class="mjx-c31"></mjx-c>'
    "</mjx-mn></mjx-num><mjx-mn><mjx-c>2</mjx-c></mjx-mn></mjx-mfrac></mjx-container>",
    "Wikipedia": '<span class="mwe-math-element"><span style="display: none">'
    rf'<math alttext="{{\displaystyle {TEX}}}">{HALF}</math></span>'
    f'<img src="a" alt="{TEX}"></span>',
    "Sphinx's image": f'<img class="math" src="a.png" alt="{TEX}">',
}


@pytest.mark.parametrize("markup", HALVES.values(), ids=HALVES)
def test_a_formula_comes_once_as_tex(markup):
    for kind in ("markdown", "text", "html"):
        found = converted(f"<p>Take {markup} of it.</p>", kind)
        assert found.removeprefix("<p>").removesuffix("</p>") == f"Take ${TEX}$ of it."


@pytest.mark.parametrize(
    "markup",
    [
        '<script type="math/tex; mode=display">% <![CDATA[\nx^2 %]]></script>',
        '<div class="math">\\[\nx^2 % a remark\n\\]</div>',
        f"{MATHJAX}$$<br>x^2<br>$$",
        '<span class="katex-display"><span class="katex"><math alttext="x^2"></math></span></span>',
        '<div class="math"><p><img src="a.png" alt="x^2"></p></div>',
    ],
)
def test_a_displayed_formula_stands_alone(markup):
    assert converted(f"<p>So</p>{markup} holds.") == "So\n\n$$x^2$$\n\nholds."


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<msup><mn>10</mn><mn>6</mn></msup>", "10^6"),
        ("<msubsup><mo>∑</mo><mi>i</mi><mn>10</mn></msubsup><mi>x</mi>", r"\sum_i^{10}x"),
        ("<msup><mrow><mi>a</mi><mi>b</mi></mrow><mn>2</mn></msup><mn>3</mn>", "{ab}^2 3"),
        ("<mroot><mi>x</mi><mn>3</mn></mroot><msqrt><mn>2</mn></msqrt>", r"\sqrt[3]{x}\sqrt{2}"),
        ("<mi>sin</mi><mo>&af;</mo><mover><mi>x</mi><mo>^</mo></mover>", r"\sin \hat{x}"),
        ("<mfenced><mi>a</mi><mi>b</mi></mfenced><mtext>5% $</mtext>", r"(a,b)\text{5\% \$}"),
        (
            "<mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>",
            r"\begin{matrix} 1 & 2 \\ 3 \end{matrix}",
        ),
        ("<mfrac><mn>1</mn></mfrac>", "1"),
    ],
)
def test_mathml_becomes_tex(mathml, tex):
    assert converted(f"<math>{mathml}</math>") == f"${tex}$"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("$5 or $10, $5-$10", "$5 or $10, $5-$10"),
        (f"{MATHJAX}$5 or $10", "$5 or $10"),
        (f"{MATHJAX}$5 or 6$", r"\$5 or 6\$"),
        ("$HOME/$ and $$", r"\$HOME/\$ and \$\$"),
        (r"$5 for \(x^2\)", r"\$5 for $x^2$"),
        (r"\(a^2\)\(b^2\)", "$a^2$ $b^2$"),
        ('<span class="math">Maths</span>', "Maths"),
        (r"\(a group\)", r"\\(a group\\)"),
        (rf"{MATHJAX}<code>\(x^2\)</code>", r"`\(x^2\)`"),
    ],
)
def test_only_formulas_read_as_formulas(markup, expected):
    assert converted(f"<p>{markup}</p>") == expected


PIECES = [*"$\\`<>[]()%\n a!|", "<b>", "](x)", "a@b.c", r"\href{x}", "~~~", "\x01"]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_no_tex_becomes_markup_or_ends_its_formula(tex):
    found = converted(f'<p><math alttext="x{escape(tex)}"></math> <code>&lt;i></code></p>')
    tags = [node.tag for node in LexborHTMLParser(MarkdownIt().render(found)).body.traverse()]
    assert tags == ["body", "p", "code"]
    assert found.replace("\\\\", "").replace("\\$", "").count("$") == 2
    assert "\\href" not in found


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>6</sup> H<sub>2</sub>O x<sub>i</sub>", "10^6 H₂O x_i"),
        ("2<sup>n+1</sup> a<sup>2</sup>b", "2^(n+1) a^(2)b"),
        ("1<sup>st</sup> Acme<sup>®</sup> so<sup>[1]</sup>", "1st Acme® so[1]"),
        ("3<sup>1</sup>/<sub>2</sub> ½", "3 1/2 ½"),
        ("<code>2<sup>8</sup></code>", "2^8"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
    ],
)
def test_raised_and_lowered_text_stays_apart(markup, expected):
    assert converted(f"<p>{markup}</p>", "text") == expected
