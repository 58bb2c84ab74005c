"""A retry after "no such name" asks the resolver again."""

import shutil
import subprocess
import sys

import pytest

# With a hosts file of its own and no network, so that no query can leave.
UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
MOUNT = 'mount --bind hosts /etc/hosts && mount --bind nsswitch /etc/nsswitch.conf && exec "$@"'

SCRIPT = """
from pathlib import Path
from dcrawl._transport import Fetcher, Request

fetcher = Fetcher()

def fetch(url, **more):
    fetcher.start(Request(url, "curl", {}, 20, 100, lambda *head: True, **more))
    [response] = fetcher.wait(30)
    return response.failure, "resolve" in response.detail

def fetch_all():
    urls = "http://a.test/", "https://b.test/", "http://c.test:81/"
    return [*map(fetch, urls), fetch("http://a.test/", proxy="http://me:pw@proxy.test")]

assert fetch_all() == [("dns", True)] * 3 + [("proxy", True)]
Path("hosts").write_text("127.0.0.1 a.test b.test c.test proxy.test")
assert (again := fetch_all()) == [("connect", False)] * 3 + [("proxy", False)], again
"""


def test_a_name_that_appears_is_found_at_once(tmp_path):
    (tmp_path / "hosts").write_text("")
    (tmp_path / "nsswitch").write_text("hosts: files\n")

    def run(*command):
        isolated = [*UNSHARE, "sh", "-c", MOUNT, "sh", *command]
        return subprocess.run(isolated, cwd=tmp_path, capture_output=True, text=True, check=False)

    if not shutil.which("unshare") or run("true").returncode:
        pytest.skip("it needs Linux's user namespaces")
    done = run(sys.executable, "-c", SCRIPT)
    assert done.returncode == 0, done.stderr
