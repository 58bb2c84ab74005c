import json
from urllib.parse import quote

from fastapi.openapi.models import OpenAPI

from dcrawl._model.options import options_that
from dcrawl._server.seeds import SEED_FIELDS
from tests.support.unsupported import edit_stored_options, refusing_worker
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn

SEED = "http://127.0.0.1:9/"  # never requested: the tests that use it start no worker


def test_a_crawl_is_started_steered_and_deleted(api, shop, work, fleet):
    body = {"urls": [shop.url()], "name": "café:1", "max_pages": 4, "exclude": ["/torn"]}
    started = api("POST", "/api/crawls", body, code=201)
    path = started.headers["Location"]
    assert path == f"/api/crawls/{quote('café:1')}"
    assert (started.json()["state"], started.json()["queued"]) == ("running", 1)

    assert api("POST", f"{path}/pause").json()["state"] == "paused"
    assert api("POST", f"{path}/resume").json()["state"] == "running"
    work()
    assert (api.get(path)["state"], api.get(path)["finished"]) == ("done", 4)
    assert eventually(lambda: api.get(path) == fleet.status("café:1"))
    assert api.get("/api/crawls") == json.loads(fleet("status", "--json").stdout)

    assert "it is done" in api("POST", f"{path}/pause", code=409).json()["error"]
    api("DELETE", path, code=204)
    assert "café:1" in api.get(path, code=404)["error"]
    assert api.get("/api/crawls") == {"crawls": [], "workers": []}


def test_what_others_do_to_a_crawl_shows_at_once(api, coordinator):
    def states():
        return [crawl["state"] for crawl in api.get("/api/crawls")["crawls"]]

    assert states() == []
    crawl = coordinator.submit(SEED, name="a")
    assert states() == ["running"]
    crawl.pause()
    assert (states(), api.get("/api/crawls/a")["state"]) == (["paused"], "paused")
    assert api("POST", "/api/crawls/a/cancel").json()["state"] == "cancelled"
    crawl.delete()
    again = coordinator.submit(SEED, name="a")
    assert api.get("/api/crawls/a")["id"] == again.status().id


def test_errors_name_the_field_at_fault(api, coordinator):
    coordinator.submit(SEED, name="taken")
    for field, value in [
        ("urls", None),
        ("urls", []),
        ("urls", {SEED: 1}),
        ("urls", [SEED, 7]),
        ("urls", ["ftp://127.0.0.1/"]),
        ("name", "a/b"),
        ("name", 7),
        ("max_pages", 0),
        ("max_pages", "10"),
        ("max_page", 10),
        ("self", 1),
        ("scope", ["host"]),
        ("exclude", ["("]),
        ("sitemaps", "yes"),
        ("header", ["no colon"]),
    ]:
        problem = api("POST", "/api/crawls", {"urls": [SEED], field: value}, code=422).json()
        assert (problem["field"], problem["error"].split()[0]) == (field, field)
    taken = api("POST", "/api/crawls", {"urls": [SEED], "name": "taken"}, code=409)
    assert taken.json()["field"] == "name"
    for route, field, value in [
        ("pages", "limit", 0),
        ("pages", "cursor", "é"),
        ("pages", "status", "4x"),
        ("sites", "verdict", "fine"),
        ("download", "format", "../x"),
        ("why", "url", None),
    ]:
        assert api.get(f"/api/crawls/taken/{route}", code=422, **{field: value})["field"] == field
    assert [crawl.name for crawl in coordinator.crawls()] == ["taken"]


def test_a_body_must_be_a_json_object(api):
    as_json = {"Content-Type": "application/json; charset=utf-8"}
    for body in b"", b"[]", b"{", b'{"a": "\xff"}', b'{"a":' + b"[" * 100_000:
        error = api("POST", "/api/crawls", data=body, headers=as_json, code=400)
        assert "JSON object" in error.json()["error"]
    api("POST", "/api/crawls", data=json.dumps({"urls": [SEED]}), code=415)
    assert api.get("/api/nothing", code=404)["error"] == "there is no GET /api/nothing"
    assert api("PUT", "/api/crawls", code=405).json()["error"] == "there is no PUT /api/crawls"


def test_options_that_name_files_or_code_are_refused_unread(api, coordinator, tmp_path):
    local = options_that(lambda option: option.local)
    assert {"cookies", "cacert", "since", "warc", "on_page", "on_done"} <= set(local)
    for name in local:
        body = {"urls": [SEED], name: str(tmp_path / "absent")}
        problem = api("POST", "/api/crawls", body, code=422).json()
        assert (problem["field"], problem["error"].endswith("not over HTTP")) == (name, True)
    assert coordinator.crawls() == []


def test_secrets_are_never_sent_back(api):
    secrets = {"header": ["X-Key: hush"], "user": "a:hush", "proxy": "http://a:hush@127.0.0.1:9"}
    answers = [api("POST", "/api/crawls", {"urls": [SEED], "name": "a", **secrets}, code=201)]
    answers += [api("GET", f"/api/crawls{path}") for path in ("", "/a", "/a/sites", "/a/options")]
    assert answers[-1].json()["secrets"] == list(secrets)
    answers.append(api("PATCH", "/api/crawls/a", {"rate": 1}))
    for wrong in {"user": "hush"}, {"header": "hush"}, {"proxy": "ftp://a:hush@127.0.0.1"}:
        answers.append(api("POST", "/api/crawls", {"urls": [SEED], **wrong}, code=422))
    assert [answer.url for answer in answers if "hush" in answer.text] == []


def test_pace_and_exclusions_change_on_a_running_crawl(api, coordinator, shop, work):
    def patch(**changes):
        options = api("PATCH", "/api/crawls/a", changes).json()["options"]
        return options["rate"], options["concurrency"], options["exclude"]

    coordinator.submit(shop.url(), name="a", rate=0.5, retries=0)
    assert patch(concurrency=2, exclude=["/item/"]) == (0.5, 2, ["/item/"])
    assert patch(rate=None) == (None, 2, ["/item/"])
    for field, value in ("rate", -1), ("exclude", ["("]), ("max_pages", 5):
        assert api("PATCH", "/api/crawls/a", {field: value}, code=422).json()["field"] == field
    work()
    assert api.get("/api/crawls/a")["skipped"] == {"exclude": 30}
    api("PATCH", "/api/crawls/a", {"rate": 1}, code=409)


def test_a_limit_is_raised_after_the_end(api, coordinator, shop, work):
    coordinator.submit(shop.url(), name="a", max_pages=2, retries=0)
    work()
    assert api("PATCH", "/api/crawls/a", {"max_pages": 4}).json()["options"]["max_pages"] == 4
    work()
    assert api.get("/api/crawls/a")["finished"] == 4


def test_failures_are_listed_and_retried(api, coordinator, serve, work):
    site = serve({"/": html("/flaky", "/a"), "/a": html()})
    site.routes["/flaky"] = in_turn(Answer(status=500), html())
    coordinator.submit(site.url(), name="a", retries=0)
    work()
    mishaps = eventually(lambda: api.get("/api/crawls/a/activity")["mishaps"])
    assert [(error["url"], error["problem"]) for error in mishaps] == [(site.url("/flaky"), "500")]
    assert api("POST", "/api/crawls/a/retry").json() == {"retried": 1}
    work()
    assert api.get("/api/crawls/a")["statuses"] == {"200": 3}


def test_sites_are_paged_and_searched(api, coordinator):
    hosts = [f"127.0.1.{number}" for number in range(1, 41)]
    coordinator.submit([f"http://{host}:9/" for host in hosts], name="a")

    def sites(**query):
        found = api.get("/api/crawls/a/sites", **query)
        assert found["verdicts"] == {"unfinished": 40}
        return [site["site"] for site in found["sites"]], found["total"]

    assert sites(offset=35, limit=10) == (hosts[35:], 40)
    assert sites(search="1.4") == (["127.0.1.4", "127.0.1.40"], 2)
    assert sites(verdict="complete") == ([], 0)


def test_an_unknown_crawl_is_not_found(api):
    for route in "", "/pages", "/sites", "/activity", "/report", "/download":
        assert api.get(f"/api/crawls/nope{route}", code=404)["error"] == "no crawl is named 'nope'"


def test_openapi_describes_the_routes_and_every_option_that_is_taken(api):
    document = api.get("/openapi.json")
    OpenAPI.model_validate(document)
    schemas = document["components"]["schemas"]
    taken = options_that(lambda option: not option.local and option.name != "keep")
    assert list(schemas["NewCrawl"]["properties"]) == [*SEED_FIELDS, "name", *taken]
    references = json.dumps(document).split('"#/components/schemas/')[1:]
    assert {reference.partition('"')[0] for reference in references} <= set(schemas)
    assert set(document["paths"]["/api/crawls/{name}"]) == {"get", "patch", "delete"}
    assert all({"type": "null"} in c["anyOf"] for c in schemas["Changes"]["properties"].values())
    download = document["paths"]["/api/crawls/{name}/download"]["get"]
    assert download["operationId"] == "download_records"
    assert list(download["responses"]["200"]["content"]) == ["application/octet-stream"]
    assert document["paths"]["/healthz"]["get"]["security"] == []

    defaults = {name: schemas["NewCrawl"]["properties"][name]["default"] for name in taken}
    status = api("POST", "/api/crawls", {"urls": [SEED], **defaults}, code=201).json()
    assert set(status) == {*schemas["Status"]["properties"], "warnings"}


def test_a_summary_is_the_status_with_totals_and_sentences(api, crawled):
    eventually(lambda: api.get("/api/crawls/shop/summary")["is_broken_as_reported"])
    status, summary = api.get("/api/crawls/shop"), api.get("/api/crawls/shop/summary")
    detail = status["gaps"]["127.0.0.1"]
    assert "1 URL could not be fetched" in detail
    assert status["verdicts"] == {"partial": 1}
    situation = f"The site was not crawled completely: {detail}."
    expected = status | {"broken": 2, "situation": situation, "tone": "warn"}
    assert summary.items() >= expected.items()
    assert api.get("/api/summary")["crawls"] == [summary]
    site = {"broken": 2, "explanation": detail}
    assert api.get("/api/crawls/shop/sites")["summaries"] == {"127.0.0.1": site}


def test_a_crawl_of_a_newer_dcrawl_fails_only_what_needs_its_options(api, coordinator, real_redis):
    coordinator.submit(SEED, name="newer")
    edit_stored_options(real_redis.client, "newer", render="lazily")
    path = "/api/crawls/newer"
    with refusing_worker(real_redis.client, "newer"):
        assert api.get(path)["limited_by"] == "unsupported"
        assert api.get("/api/crawls")["workers"][0]["unsupported"] == ["newer"]
        assert '{by="unsupported",crawl="newer"} 1' in api("GET", "/metrics").text
    assert api.get(f"{path}/sites")["total"] == 1
    assert api.get(f"{path}/pages", content=False)["pages"] == []
    for route in "options", "pages", "download", "report":
        assert "--render: upgrade dcrawl" in api.get(f"{path}/{route}", code=409)["error"]
    api("PATCH", path, {"rate": 1}, code=409)
    for command, state in ("pause", "paused"), ("cancel", "cancelled"):
        assert api("POST", f"{path}/{command}").json()["state"] == state
    api("DELETE", path, code=204)


def test_seeds_are_added(api, coordinator):
    crawl, body = coordinator.submit("http://a.test/", name="c"), {"urls": ["http://b.test/"]}
    status = api("POST", "/api/crawls/c/seeds", body).json()
    assert (status["sites"], status["queued"]) == (2, 2)
    assert api("POST", "/api/crawls/c/seeds", {"urls": []}, code=422).json()["field"] == "urls"
    crawl.cancel()
    api("POST", "/api/crawls/c/seeds", body, code=409)
