"""What the server decides for the dashboard: verdicts, counts and possible actions."""

import threading

import pytest
from msgspec.structs import replace

import dcrawl
from dcrawl import _handlers
from dcrawl._analysis.report.report import audit
from dcrawl._cli.status_tables import details
from dcrawl._frontier.keys import REGISTRY
from dcrawl._frontier.store import Store
from dcrawl._sources import CrawlSource
from dcrawl._worker.crawl import CrawlWork
from tests.support.ageing import age
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working

ALWAYS = {"run_again", "browse", "export"}


def summary_of(api, name="it"):
    return api.get(f"/api/crawls/{name}/summary")


def actions_of(api):
    return {action["name"]: action["warning"] for action in summary_of(api)["actions"]}


def paths_of(api, status):
    pages = api.get("/api/crawls/it/pages", status=status)["pages"]
    return sorted(page["url"].rpartition("/")[2] for page in pages)


def test_actions_follow_the_state(api, coordinator, serve, work):
    site = serve({"/": html("/1", "/2"), "*": html()})
    crawl = coordinator.submit(site.url(), name="it", max_pages=2)
    more = {"add_seeds", "raise_limit"} | ALWAYS
    assert actions_of(api).keys() == {"pause", "adjust", "cancel"} | more
    crawl.pause()
    assert actions_of(api).keys() == {"resume", "adjust", "cancel"} | more
    crawl.resume()
    work()
    assert actions_of(api).keys() == {"delete"} | more
    assert summary_of(api)["tone"] == "warn"
    assert summary_of(api)["brief"].startswith("--max-pages kept out 1 URL: raise it here")

    crawl.adjust(max_pages=4)
    assert "pause" in actions_of(api)
    work()
    assert (summary_of(api)["tone"], summary_of(api)["brief"]) == ("good", None)
    crawl.add(site.url("/3"))
    assert (summary_of(api)["state"], summary_of(api)["verdicts"]) == ("running", {})
    crawl.cancel()
    assert actions_of(api).keys() == {"delete"} | ALWAYS
    assert "cancelled with 1 URL to go" in summary_of(api)["situation"]


def test_seeds_are_not_offered_to_a_crawl_with_a_login(api, coordinator):
    coordinator.submit("http://127.0.0.1:9/", name="it", user="me:secret")
    assert actions_of(api).keys() == {"pause", "adjust", "cancel"} | ALWAYS


def test_retry_is_offered_exactly_when_it_would_queue_something(api, coordinator, serve, work):
    robots = in_turn(Answer(status=503), plain(""))
    site = serve({"/robots.txt": robots, "/": html("/gone"), "/gone": Answer(status=404)})
    coordinator.submit(site.url(), name="it", retries=0)
    work()
    assert summary_of(api)["tone"] == "bad"
    assert "retry" in actions_of(api)
    api("POST", "/api/crawls/it/retry")
    work()
    assert (summary_of(api)["tone"], summary_of(api)["broken"]) == ("good", 1)
    assert "retry" not in actions_of(api)


def test_a_retry_takes_back_its_errors_and_leaves_out_the_wait(
    api, coordinator, serve, work, real_redis
):
    flaky = in_turn(Answer(status=500), html())
    site = serve({"/": html("/flaky", "/gone"), "/flaky": flaky, "/gone": Answer(status=404)})
    crawl = coordinator.submit(site.url(), name="it", retries=0)
    work()
    age(real_redis.client, "it", 3600)
    crawl.retry()
    work()
    assert [error["problem"] for error in api.get("/api/crawls/it/activity")["mishaps"]] == ["404"]
    assert 3600 <= summary_of(api)["idle"] < summary_of(api)["elapsed"]


def test_the_tile_the_filter_and_the_report_have_one_count(api, coordinator, serve, work):
    other = serve({"/shy": Answer(status=403), "/lost": Answer(status=404)}, address="127.0.0.2")
    home = html("/gone", "/old", "/ping", "/busy", other.url("/shy"), other.url("/lost"))
    home.body += "<img src=/logo.png>"
    routes = {"/old": moved("/gone"), "/ping": moved("/pong"), "/pong": moved("/ping")}
    routes |= {"/gone": Answer(status=404), "/logo.png": Answer(status=403)}
    site = serve({"/": home, "/busy": Answer(status=429), **routes})
    crawl = coordinator.submit(site.url(), name="it", retries=0, assets=True, check_external=True)
    work()
    from_counters = api.get("/api/summary")["crawls"][0]
    assert (from_counters["broken"], from_counters["is_broken_as_reported"]) == (2, False)
    eventually(lambda: api.get("/api/summary")["crawls"][0]["is_broken_as_reported"])

    assert paths_of(api, "broken") == ["gone", "logo.png", "lost", "old", "ping"]
    assert len(audit(CrawlSource(crawl._crawl)).findings["broken"].rows) == 5
    assert (summary_of(api)["broken"], summary_of(api)["is_broken_as_reported"]) == (5, True)
    assert api.get("/api/summary")["crawls"][0]["broken"] == 5
    assert api.get("/api/crawls/it/sites")["summaries"]["127.0.0.1"]["broken"] == 5
    assert paths_of(api, "problem") == ["busy", "gone", "logo.png", "lost", "shy"]


def test_what_a_spider_has_handled_is_not_broken(api, coordinator, serve, real_redis):
    spider = dcrawl.Spider("shop", version="1")

    @spider.on_response("/sold", statuses=[404])
    def sold(response):
        yield {"sold": True}

    site = serve({"/": html("/sold", "/gone"), "*": Answer(status=404)})
    crawl = coordinator.submit(site.url(), name="it", spider=spider)
    dcrawl.Worker(real_redis.url, spider=spider).run(burst=True)
    assert paths_of(api, "broken") == ["gone"]
    assert summary_of(api)["broken"] == 1
    assert api.get("/api/crawls/it/sites")["summaries"]["127.0.0.1"]["broken"] == 1
    assert len(audit(CrawlSource(crawl._crawl)).findings["broken"].rows) == 1


def test_a_site_that_has_moved_is_no_trouble(api, coordinator, serve, work):
    web = serve({"http://old.test/": moved("http://new.test/"), "*": html()})
    coordinator.submit("http://old.test/", name="it", proxy=web.origin, follow_seed_redirects=True)
    work()
    [summary] = api.get("/api/summary")["crawls"]
    assert (summary["tone"], summary["details"]) == ("good", ["1 site had moved to another host."])


def test_failed_handler_jobs_show_and_can_be_retried(api, coordinator, serve, work, real_redis):
    coordinator.submit(serve({"/": html()}).url(), name="it", on_page="math.sqrt")
    work()
    assert "not every handler job has run" in summary_of(api)["situation"]
    queue = _handlers.queue_in(Store(real_redis.client), None)
    [job] = queue.get_jobs()
    queue.remove(job)
    queue.failed_job_registry.add(job)
    eventually(lambda: "1 handler job failed" in summary_of(api)["situation"])
    assert "retry" in actions_of(api)
    api("POST", "/api/crawls/it/retry")
    eventually(lambda: "retry" not in actions_of(api))


def test_forgotten_records_are_counted_but_not_offered(api, coordinator, serve, work):
    site = serve({"/": html("/gone", "/old"), "/gone": Answer(status=404), "/old": moved("/")})
    crawl = coordinator.submit(site.url(), name="it")
    work()
    for batch in crawl.batches(forget=True):
        batch.ack()
    assert actions_of(api).keys() == {"add_seeds", "run_again", "delete"}
    assert summary_of(api)["broken"] == 1
    assert "forgotten 3 records" in summary_of(api)["details"][0]


def test_a_consumer_that_holds_up_expiry_is_named(api, coordinator, serve, work, real_redis):
    crawl = coordinator.submit(serve({"/": html()}).url(), name="it", expire=600)
    work()
    crawl.batches()
    assert (summary_of(api)["tone"], summary_of(api)["kept_for"]) == ("good", [])
    real_redis.client.hincrby(f"{REGISTRY}:later_crawl:it", "ended", -3600_000)
    real_redis.client.zadd(f"{REGISTRY}:expiring", {"it": 0})
    remedy = "dcrawl export it --remove-consumer default"
    [row] = api.get("/api/summary", verdict="troubled")["crawls"]
    assert remedy in row["brief"]
    assert remedy in summary_of(api)["details"][0]
    assert remedy in dict(details(crawl.status()))["warning"]


@pytest.mark.parametrize(("query", "finished"), [("", 0), ("?extend=true", 1)])
def test_a_pause_past_max_time_is_warned_of(
    api, coordinator, serve, work, real_redis, query, finished
):
    crawl = coordinator.submit(serve({"/": html()}).url(), name="it", max_time=600)
    assert "--max-time runs on during a pause" in actions_of(api)["pause"]
    crawl.pause()
    age(real_redis.client, "it", 3600)
    with pytest.raises(dcrawl.WaitTimeout):
        crawl.wait(timeout=0)
    assert "drops 1 URL from its queue" in actions_of(api)["resume"]
    api("POST", f"/api/crawls/it/resume{query}")
    work()
    assert (crawl.status().has_ended, crawl.status().finished) == (True, finished)
    assert crawl.status().idle >= 3600


def test_a_request_that_ends_past_max_time_leaves_a_paused_queue_alone(
    coordinator, serve, real_redis, monkeypatch
):
    answer, leave = threading.Event(), CrawlWork.leave

    def leave_and_run_out_of_time(work):
        leave(work)
        if work.context.limits.deadline and not answer.is_set():
            work.context.limits = replace(work.context.limits, deadline=1)
        answer.set()

    monkeypatch.setattr(CrawlWork, "leave", leave_and_run_out_of_time)
    site = serve({"/": html("/1", "/2", until=answer), "*": html()})
    crawl = coordinator.submit(site.url(), name="it", max_time=600)
    with working(real_redis.url):
        eventually(site.page_hits)
        crawl.pause()
        eventually(lambda: crawl.status().finished == 1)
        assert (crawl.status().queued, crawl.status().skipped) == (2, {})
        crawl.resume(extend=True)
        assert crawl.wait(timeout=60).finished == 3


def test_a_seed_added_past_max_time_leaves_a_paused_queue_alone(coordinator, real_redis):
    crawl = coordinator.submit("http://127.0.0.1:9/", name="it", max_time=600)
    crawl.pause()
    age(real_redis.client, "it", 3600)
    crawl.add("http://127.0.0.1:9/more")
    assert (crawl.status().queued, crawl.status().skipped) == (2, {})


def test_the_commands_warn_of_max_time_too(fleet, real_redis):
    fleet("submit", "http://127.0.0.1:9/", "--name", "it", "--max-time", 600)
    assert "dcrawl resume it --extend" in fleet("pause", "it").stderr
    age(real_redis.client, "it", 3600)
    assert "drops 1 URL" in fleet("status", "it").stdout
    assert fleet("resume", "it", "--extend").stderr == ""
    fleet("pause", "it")
    age(real_redis.client, "it", 3600)
    assert "drops 1 URL" in fleet("resume", "it").stderr
