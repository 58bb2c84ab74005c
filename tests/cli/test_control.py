from tests.support.website import Answer, html, in_turn


def test_adjust_adds_and_lifts_exclusions(fleet, serve):
    site = serve({"/": html("/a", "/b", "/c"), "*": html()})
    fleet("submit", site.url(), "--name", "it", "--exclude", "/a", "--rate", 0.001)
    fleet("adjust", "it", "--exclude", "/b", "--unexclude", "/a", "--rate", 0)
    assert "not among" in fleet("adjust", "it", "--unexclude", "/z", code=2).stderr
    fleet("worker", "--burst")
    assert set(site.page_hits()) == {"/", "/a", "/c"}


def test_retry_waits_for_the_second_end(fleet, serve):
    site = serve({"/": html("/a"), "/a": in_turn(Answer(status=500), html())})
    fleet.start("worker")
    fleet("submit", site.url(), "--name", "it", "--retries", 0, "--wait")
    said = fleet("retry", "it", "--wait").stderr
    assert "Queued 1 URL again." in said
    assert "The site was crawled completely." in said
