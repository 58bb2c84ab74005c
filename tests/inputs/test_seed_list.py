import csv
import gzip
import io
from contextlib import suppress
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcrawl
from dcrawl._files import read_stream
from dcrawl._inputs.seed_list import parse_listed_seed, plain_seed, read_seed_list
from dcrawl._model.errors import InvalidInput
from dcrawl._model.seed_row import seeds_of
from dcrawl._web.urls import normalize, parse_seed
from tests.web.strategies import jumbles

A, B = "https://a.test/", "https://b.test/"


class SeedList(NamedTuple):
    urls: list
    problems: list


def read(text, codec="utf-8", url_column=None):
    return read_bytes(text.encode(codec), url_column)


def read_bytes(data, url_column=None):
    seed_list = read_seed_list(data, "seeds", url_column)
    return SeedList(seeds_of(seed_list.rows), seed_list.problems)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(codec, newline):
    seeds = read(f"# Größe{newline}{newline}a.test/café{newline}b.test{newline}", codec)
    assert seeds == SeedList([f"{A}caf%C3%A9", B], [])


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["a.io", "é.de\n", "a.de/Äx", "a.de/œuvre", "[::1]/Größe\r\n"])
def test_a_very_short_list_is_not_misread(text, codec):
    assert read(text, codec) == SeedList([parse_seed(text)], [])


@pytest.mark.parametrize("word", ["café", "straße", "Über"])
def test_utf_8_in_a_windows_1252_file_is_reported(word):
    seeds = read_bytes(b"a.test/\xe9\n" + f"b.test/{word}".encode())
    assert seeds.urls == [f"{A}%C3%A9"]
    assert "line 2" in seeds.problems[0]


def test_another_legacy_encoding_costs_only_the_urls_that_depend_on_it():
    seeds = read("Имя;URL\nЁж;a.test\nЩи;b.test/новости", "cp1251")
    assert seeds.urls == [A]
    assert "line 3" in seeds.problems[0]
    assert "UTF-8" in seeds.problems[0]


@pytest.mark.parametrize(
    "text",
    [
        f"URL\n  {A} # ours\n\n'b.test'\n<HTTPS://A.TEST/#again>",
        f"```\n\u201c{A}\u201d\n\ufeff{B}\xa0\n```",
        f"a.test, {B}",
        f"{A} {B}",
        f'"{A}",\n"{B}",',
        "a.test,Acme Inc.\nb.test,3.5",
        f"{A},1\n{B},2",
        f"1\tjoe@c.test\t{A}\n2\tann@c.test\t{B}",
        f"Our customers\nas of 2026-01-02;;\n\nName;Website;Share\nAcme Inc.;a.test;3,5\nB;{B};1",
        f"c.test\nURL,Status\n{A},200\nURL,Status\n{B},404",
        f"sep=|\nName|Site\nAcme, Inc.|{A}\nNone|\nB|{B}",
        f"Firma,Netzauftritt\nAcme,{A}\nB,{B}",
        f"#,Name,URL\n1,Booking.com,{A}\n2,B,{B}",
        "Email address,Logo,Domain\njoe@c.test,a.png,a.test\nann@c.test,b.png,b.test",
        f'Note,URL\n"two\nhttps://c.test/ lines",{A}\n"never closed,{B}',
        f"Name | URL\nAcme | {A}\nB | {B}",
    ],
)
def test_lists_and_tables(text):
    assert read(text) == SeedList([A, B], [])


@pytest.mark.parametrize(
    "template",
    ["{}\n{}", "URL\n{}\n{}", '"{}"\n"{}"', 'URL,N\n"{}",1\n"{}",2', "N,URL\n1,{}\n2,{}"],
)
def test_urls_keep_their_commas_and_semicolons(template):
    urls = [f"{A}map/@52.5,13.4,9z;v=1", f"{B};jsessionid=1?ids=1,2"]
    assert read(template.format(*urls)) == SeedList(urls, [])


TWO_COLUMNS = f"#,Referring page,URL\n1,https://c.test/,{A}\n2,https://c.test/,{B}"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (TWO_COLUMNS, "'Referring page' (2), 'URL' (3)"),
        (f"Netzauftritt;LinkedIn URL\na.test;{B}", "'Netzauftritt' (1), 'LinkedIn URL' (2)"),
        (f"{A},{B}\n{B},{A}", "1, 2"),
        ("Logo,Site\n" + f"{A},\n" * 2000 + f"{A},{B}", "'Logo' (1), 'Site' (2)"),
    ],
    ids=["both named", "one named", "no header", "one nearly empty"],
)
def test_two_columns_of_urls_are_not_guessed_at(text, columns):
    with pytest.raises(InvalidInput) as caught:
        read(text)
    assert str(caught.value).endswith(f"--url-column: {columns}")


@pytest.mark.parametrize(
    ("text", "url_column"),
    [
        (TWO_COLUMNS, "url"),
        (TWO_COLUMNS, "3"),
        (f"Kunden 2026\nAlt;Neu\nc.test;{A}\nc.test;{B}", "Neu"),
        (f"c.test,{A}\nc.test,{B}", "2"),
        (f"Netzauftritt\n{A}\n{B}", "Netzauftritt"),
        (f"{A}\n{B}", "URL"),
    ],
)
def test_a_chosen_column(text, url_column):
    assert read(text, url_column=url_column) == SeedList([A, B], [])


@pytest.mark.parametrize(
    ("text", "problem"),
    [(TWO_COLUMNS, "no column named 'Site'.*'URL'"), (f"Site,Site\n{A},{B}", "several columns")],
)
def test_a_chosen_column_must_exist_once(text, problem):
    with pytest.raises(InvalidInput, match=problem):
        read(text, url_column="Site")


def test_local_hosts():
    seeds = read("localhost:8000\n127.0.0.1:8000\n[::1]\nweb:8080\nhttp://intranet")
    hosts = ["localhost:8000", "127.0.0.1:8000", "[::1]", "web:8080", "intranet"]
    assert seeds == SeedList([f"http://{host}/" for host in hosts], [])


@pytest.mark.parametrize(
    "line",
    [
        *("Customers", "Acme Inc.", "42", "3.5", "01.02.2026", "12:30", "n/a", "report.xlsx"),
        *("joe@c.test", "mailto:joe@c.test", "ftp://c.test/", "http://[", "http://c.test,Acme"),
        *("https://c.test/ is ours", "https://c.test/\0"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_are_read(line):
    seeds = read(f"{A}\n\n{line}\n{B}")
    assert seeds.urls == [A, B]
    [problem] = seeds.problems
    assert problem.startswith("seeds, line 3: ")


def test_line_numbers_count_every_line_of_a_table():
    seeds = read(f'sep=,\nNote,URL\n"two\nlines",{A}\nx,soon')
    assert seeds.problems == ["seeds, line 5: 'soon' is not a valid http or https URL"]


@pytest.mark.parametrize(
    "text", ["ftp://me:secret@c.test/\x1b[2J", f"URL,N\n{A},1\nhttp://me:secret,1@c.test/,2"]
)
def test_a_problem_shows_no_password_and_no_control_character(text):
    [problem] = read(text).problems
    assert "secret" not in problem
    assert problem.isprintable()


@pytest.mark.parametrize("text", ["", "URL", "Name,URL\n"])
def test_an_empty_list(text):
    assert read(text) == SeedList([], [])


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"PK\x03\x04...", "save it as CSV"),
        (gzip.compress(b"a.test"), "gzip"),
        (bytes(range(256)), "not a text file"),
    ],
    ids=["xlsx", "gzip", "binary"],
)
def test_a_file_that_is_no_list_is_refused(data, problem):
    with pytest.raises(InvalidInput, match=f"^seeds .*{problem}"):
        read_seed_list(data, "seeds")


def test_a_file_over_the_limit_is_refused():
    with pytest.raises(InvalidInput, match=r"^seeds is larger than"):
        read_stream(io.BytesIO(b"a.test\n" * 200), "seeds", 1000)


notes = st.text('ab ,;"\n3@', max_size=8)


@given(st.lists(st.tuples(notes, st.text("ab,;=", max_size=5), notes)), st.sampled_from(",;\t"))
def test_a_spreadsheet_gives_its_urls(rows, delimiter):
    rows = [(before, f"{A}{path}x", after) for before, path, after in rows]
    export = io.StringIO()
    csv.writer(export, delimiter=delimiter).writerows([("Name", "URL", "Note"), *rows])
    assert read(export.getvalue()) == SeedList(list(dict.fromkeys(row[1] for row in rows)), [])


@given(jumbles(A, "b.test", "URL", "sep=", ",", ";", "\t", '"', "\n", " ", "#", "@", max_size=20))
def test_any_text_gives_distinct_normalised_urls(text):
    with suppress(InvalidInput):
        seeds = read_bytes(text.encode(errors="surrogatepass"))
        assert seeds.urls == list(dict.fromkeys(map(normalize, seeds.urls)))
        assert all(problem.isprintable() for problem in seeds.problems)


@pytest.mark.parametrize("junk", ["n/a", "ann@example.com", "TBD", "12", "logo.png", "see a.test"])
def test_junk_in_a_list_from_python_is_refused(junk):
    with pytest.raises(InvalidInput, match=f"'{junk}' is not a valid"):
        dcrawl.crawl(["localhost:1", junk])


URL_PIECES = [*"/.-?%_~=&:#' 0A", "..", "%2e", "a", "xn--a", ".com", ".pdf", ".localhost", ":80"]


@given(
    st.sampled_from(["", "http://", "https://"]),
    st.sampled_from(["a.test", "a-1.b", "127.0.0.1", "1.2.3.256", "1.02.3.4", "a.test:8443"]),
    st.lists(st.sampled_from(URL_PIECES), max_size=2).map("".join),
    st.lists(st.sampled_from(["/", *URL_PIECES]), max_size=4).map("/".join),
)
def test_the_shortcut_for_plain_entries_agrees_with_the_parser(scheme, host, ending, path):
    for text in scheme + host + ending, f"{scheme}{host}/{path}{ending}":
        if url := plain_seed(text):
            assert url == parse_listed_seed(text)
