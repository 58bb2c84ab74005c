"""What the server makes of a form: seeds, warnings, patterns, repeats and changes."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcrawl._model.options import Options
from dcrawl._model.seed_row import unpack_rows
from dcrawl._server.matches import find_matches, pattern_warning
from dcrawl._server.submitting import barring_seeds
from tests.support.unsupported import edit_stored_options

# These are never requested: the tests that use them start no worker.
A, B, C = (f"http://127.0.1.{n}:9/" for n in (1, 2, 3))
TABLE = f"Name;Shop;Blog\r\nCafé;{A};{C}\r\nnone;n/a;\r\n007;{B};{C}\r\n"


def upload(text, encoding="utf-8"):
    return base64.b64encode(text.encode(encoding)).decode()


def start(api, code=201, query="", headers=None, **body):
    return api("POST", f"/api/crawls{query}", body, code=code, headers=headers).json()


def rows(coordinator, name):
    stored = unpack_rows(coordinator.get(name)._crawl.packed_rows())
    return [(row.line, row.seed, row.meta) for row in stored]


def actions(api, name):
    return {action["name"] for action in api.get(f"/api/crawls/{name}/summary")["actions"]}


def test_pasted_seeds_are_read_as_a_file_is(api, coordinator):
    text = f"\n# shops\n{A}?page=1 {B}x\nnot a URL\n{C}\nftp://me:hush@127.0.1.4/"
    started = start(api, urls=text, name="a")
    assert started["warnings"] == [
        "urls, line 4: 'not a URL' is not a valid http or https URL",
        "urls, line 6: 'ftp://me:***@127.0.1.4/' is not a valid http or https URL",
    ]
    assert coordinator.get("a")._crawl.seeds() == [f"{A}?page=1", f"{B}x", C]
    assert "entry 2: " in start(api, 422, urls=[A, f"{B}x {C}"])["error"]

    refused = start(api, 422, urls="http://\n" * 1002)
    assert (refused["field"], len(refused["warnings"])) == ("urls", 1001)
    assert refused["warnings"][-1] == "there is no valid URL on 2 more lines"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_uploaded_table_has_its_columns_chosen_and_kept(api, coordinator, encoding):
    file = upload(TABLE, encoding)
    assert "'Shop' (2), 'Blog' (3)" in start(api, 422, file=file)["error"]
    started = start(api, file=file, url_column="shop", keep=["Name"], name="a")
    assert started["warnings"] == ["file, line 3: 'n/a' is not a valid http or https URL"]
    names = [{"Name": name} for name in ("Café", "none", "007")]
    assert rows(coordinator, "a") == list(zip([2, 3, 4], [A, None, B], names, strict=True))

    more = {"file": upload(f"Name,URL\nnew,{C}\n")}
    added = api("POST", "/api/crawls/a/seeds", more).json()
    assert (added["seeds"], added["new_sites"], added["sites"]) == (1, 1, 3)
    assert rows(coordinator, "a")[-1] == (2, C, {"Name": "new"})
    bare = api("POST", "/api/crawls/a/seeds", {"urls": f"{C}more"}).json()
    assert bare["warnings"] == [
        "urls lacks a column that the crawl keeps, so nothing is kept of it"
    ]


def test_wrong_seed_fields_are_named(api):
    for field, body in [
        ("file", {"file": "not Base64"}),
        ("file", {"file": 7}),
        ("file", {"file": ""}),
        ("file", {"file": upload("PK\3\4")}),
        ("urls", {"urls": TABLE, "url_column": "Site"}),
        ("url_column", {"urls": TABLE, "url_column": 2}),
        ("keep", {"urls": [A], "keep": ["Name"]}),
        ("keep", {"urls": TABLE, "keep": 1}),
    ]:
        assert start(api, 422, **body)["field"] == field


def test_warnings_are_answered_and_stop_a_strict_request(api, coordinator, real_redis):
    body = {"urls": [A, "http://me:hush@127.0.1.2:9/"], "user": "a:hush", "include": ["^/a/"]}
    warnings = start(api, 409, "?strict=true", **body)["warnings"]
    assert warnings[0] == "the login will be sent to all 2 sites"
    assert "^https?://[^/]+/a/" in warnings[1]
    assert warnings[2:] == ["a login in a URL is not sent; give it with --user"]
    assert coordinator.crawls() == []
    assert start(api, name="a", **body)["warnings"] == warnings

    login = {"header": ["Cookie: a=hush"]}
    api("PATCH", "/api/crawls/a?strict=true", login, code=409)
    assert api("PATCH", "/api/crawls/a", login).json()["warnings"] == warnings[:1]

    assert start(api, urls=[A], name="b", query="?strict=true")["warnings"] == []
    api("POST", "/api/crawls/b/seeds?strict=true", {"urls": f"{B}\nhttp://"}, code=409)
    assert coordinator.get("b").status().sites == 1
    real_redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in start(api, urls=[A])["warnings"][0]


@pytest.mark.parametrize("name", [None, "named"])
def test_a_repeat_with_the_same_key_starts_no_second_crawl(api, coordinator, name):
    def submit(key, code=201, **options):
        return start(api, code, headers={"Idempotency-Key": key}, urls=[A], name=name, **options)

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(submit, ["one"] * 3))
    assert {answer["id"] for answer in answers} == {coordinator.crawls()[0].status().id}
    assert sorted(len(answer["warnings"]) for answer in answers) == [0, 1, 1]
    submit("two", 409 if name else 201)
    submit("one", 409 if name else 201, max_pages=5)
    assert len(coordinator.crawls()) == (1 if name else 3)


def test_patterns_are_tried_on_known_urls(api, coordinator, shop, work):
    def counts(query="", **body):
        body = {"patterns": ["/item/2", "^/item/"], **body}
        matches = api("POST", f"/api/matches{query}", body).json()
        return matches["tried"], [found["count"] for found in matches["patterns"]]

    assert counts() == (0, [0, 0])
    coordinator.submit(shop.url(), name="a", max_pages=1)
    assert counts("?crawl=a") == (1, [0, 0])
    work()
    assert counts("?crawl=a") == counts(urls=shop.url()) == (36, [11, 0])
    coordinator.submit(shop.url(), name="newer")
    assert counts(urls=shop.url()) == (36, [11, 0])
    assert counts(urls=f"{A}item/2") == (1, [1, 0])
    assert api("POST", "/api/matches", {"patterns": ["("]}, code=422).json()["field"] == "patterns"


@pytest.mark.parametrize(
    ("pattern", "url"),
    [
        ("/list.html?sort=asc", f"{A}list.html?sort=asc"),
        ("^/shop/", f"{A}shop/hats"),
        ("^/shop/*/cart", f"{A}shop/hats/cart"),
    ],
)
def test_a_mistaken_pattern_gets_one_that_works(pattern, url):
    mended = pattern_warning(pattern).split("`")[-2]
    assert [found.count for found in find_matches([pattern, mended], [url]).patterns] == [0, 1]
    assert pattern_warning(mended) is None


def test_sound_patterns_get_no_warning():
    sound = r"[?&]sort=", r"[&?]a=", r"\?sort=", "^https?://a/", "/shop/*", r"(?i)a=", r"\.html?$"
    assert [pattern for pattern in sound if pattern_warning(pattern)] == []


def test_exclusions_are_edited_without_undoing_those_of_others(api, coordinator):
    def patch(code=200, **body):
        return api("PATCH", "/api/crawls/a", body, code=code).json()

    coordinator.submit(A, name="a", exclude=["/old", "/kept"])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: patch(add_exclude=[f"/{number}"]), range(4)))
    edited = patch(remove_exclude=["/old"], add_exclude=["/kept"], rate=2)["options"]
    assert (sorted(edited["exclude"]), edited["rate"]) == (["/0", "/1", "/2", "/3", "/kept"], 2)
    assert patch(422, add_exclude=["("], rate=3)["field"] == "add_exclude"
    assert patch(422, add_exclude=["/a"], exclude=[])["field"] == "exclude"
    assert api.get("/api/crawls/a/options")["options"] == edited


def test_a_crawl_runs_again_with_its_seeds_and_options(api, coordinator):
    options = {"max_pages": 5, "content": ["text"], "proxy": [A, B], "expire": 600}
    start(api, urls=TABLE, url_column="Shop", keep=["Name"], name="a", **options)
    api("POST", "/api/crawls/a/seeds", {"urls": [C]})
    assert "run_again" in actions(api, "a")
    again = api("POST", "/api/crawls/a/again", {"name": "b", "max_pages": None}, code=201)
    assert again.headers["Location"] == "/api/crawls/b"
    first, second = (api.get(f"/api/crawls/{name}/options")["options"] for name in "ab")
    assert second == first | {"max_pages": None}
    assert rows(coordinator, "b") == rows(coordinator, "a")
    assert api("POST", "/api/crawls/a/again", {"urls": [A]}, code=422).json()["field"] == "urls"


@pytest.mark.parametrize(
    "secret", [{"user": "a:hush"}, {"header": ["X-Key: hush"]}, {"proxy": "a:hush@127.0.0.1:9"}]
)
def test_a_secret_is_not_lent_to_a_caller(api, coordinator, secret):
    (name,) = secret
    coordinator.submit(A, name="a", **secret)
    refused = api("POST", "/api/crawls/a/again", {}, code=422)
    without = api("POST", "/api/crawls/a/again", {name: None, "name": "b"}, code=201)
    assert (refused.json()["field"], "hush" in refused.text + without.text) == (name, False)
    assert "runs without it" in without.json()["warnings"][0]
    assert api.get("/api/crawls/b/options")["secrets"] == []
    assert api("POST", "/api/crawls/a/again", secret, code=201).json()["warnings"] == []

    reaches_sites = name != "proxy"
    assert ("add_seeds" not in actions(api, "a")) == reaches_sites
    api("POST", "/api/crawls/a/seeds", {"urls": [B]}, code=422 if reaches_sites else 200)
    api("PATCH", "/api/crawls/a", {"proxy": C}, code=422 if reaches_sites else 200)


def test_files_and_code_are_not_lent_to_a_caller(api, coordinator, real_redis):
    coordinator.submit(A, name="a")
    edit_stored_options(real_redis.client, "a", warc="/archive")
    assert actions(api, "a").isdisjoint({"add_seeds", "run_again"})
    assert "--warc" in api("POST", "/api/crawls/a/seeds", {"urls": [B]}, code=422).text
    for body in {}, {"warc": "/other"}, {"warc": None, "on_page": "os.system"}:
        assert "not over HTTP" in api("POST", "/api/crawls/a/again", body, code=422).text
    assert len(coordinator.crawls()) == 1
    assert set(barring_seeds(Options(spider="shop:1", keep=("id",)))) == {"spider"}


def test_a_private_seed_is_not_run_again_by_a_public_server(start_server, coordinator):
    coordinator.submit(A, name="a")
    refused = start_server(public_only=True)("POST", "/api/crawls/a/again", {}, code=422)
    assert "is private" in refused.text
