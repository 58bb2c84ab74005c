"""Each command imports what it needs as it runs, which only a real process puts to the test."""

from dcrawl import Coordinator, Worker
from tests.support.commands import Commands
from tests.support.in_process import IN_PROCESS
from tests.support.website import Answer, html


def test_the_simple_commands_work_as_real_processes(real_redis, serve, tmp_path):
    site = serve({"/": html("/broken"), "/broken": Answer(status=500)})
    commands = Commands(tmp_path)
    commands.env["DCRAWL_REDIS_URL"] = real_redis.url
    coordinator = Coordinator(real_redis.url)
    tried = set()

    def dcrawl(name, *arguments):
        tried.add(name)
        return commands(name, *arguments)

    assert dcrawl("submit", site.url(), "--name", "it", "--retries", 0).stdout == "it\n"
    dcrawl("pause", "it")
    assert coordinator.get("it").status().state == "paused"
    dcrawl("adjust", "it", "--concurrency", 2)
    dcrawl("resume", "it")
    Worker(real_redis.url).run(burst=True)
    assert "500: 1" in dcrawl("wait", "it").stderr
    assert "500: 1" in dcrawl("status", "it").stdout

    dcrawl("export", "it", "-o", "pages.jsonl")
    assert len(commands.records("pages.jsonl")) == 2
    assert "Broken links" in dcrawl("report", "pages.jsonl").stdout
    assert "answered 500" in dcrawl("why", "pages.jsonl", "/broken").stdout
    assert "1 unchanged" in dcrawl("diff", "pages.jsonl", "it").stdout

    dcrawl("retry", "it")
    dcrawl("cancel", "it")
    assert coordinator.get("it").status().state == "cancelled"
    dcrawl("delete", "it")
    assert coordinator.crawls() == []
    assert tried == IN_PROCESS
