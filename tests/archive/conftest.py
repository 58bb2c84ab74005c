import errno
import os
import re
import subprocess
import sys
import uuid

import pytest

from tests.support.waiting import eventually


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The address of a real S3 server on loopback."""
    log = tmp_path_factory.mktemp("s3") / "log"
    with log.open("w") as file:
        server = subprocess.Popen(
            [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"],
            stdout=file,
            stderr=file,
        )
    try:
        yield eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+(?=\s)", log.read_text()))[0]
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of a new bucket. This process and its children can reach no other store."""
    import s3fs

    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    url = f"s3://{uuid.uuid4()}"
    s3fs.S3FileSystem().mkdir(url)
    return url


@pytest.fixture
def no_hard_links(monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)


@pytest.fixture(params=["folder", "no_hard_links", "bucket"])
def location(request, tmp_path):
    """An empty place of each kind."""
    if request.param == "bucket":
        return request.getfixturevalue("bucket") + "/a b"
    if request.param == "no_hard_links":
        request.getfixturevalue("no_hard_links")
    return str(tmp_path / "new" / "a [b]")
