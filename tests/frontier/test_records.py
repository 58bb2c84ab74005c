from dcrawl import Page
from dcrawl._frontier.records import RecordCursor, pack_page, unpack_page
from tests.support.frontier import HOME, Site


def store(site, *names):
    for name in names:
        site.client.rpush(site.keys.records, b" " + pack_page(Page(HOME + name)))


def read(cursor):
    return "".join(page.url.removeprefix(HOME) for page in cursor.read())


def test_a_record_comes_back_whole():
    page = Page(HOME, 200, title="a b\n☃", links=[HOME], elapsed=0.25, duplicate_of=HOME + "first")
    assert unpack_page(b"https://site.test/first " + pack_page(page)) == page


def test_a_follower_gives_each_url_once_though_redis_goes_back_in_time(redis_client):
    site = Site(redis_client)
    cursor = RecordCursor(site.frontier, follows=True)
    store(site, *"abc")
    assert read(cursor) == "abc"

    redis_client.ltrim(site.keys.records, 0, 0)
    store(site, *"dbec")  # longer than before, so its length alone would not tell
    assert read(cursor) == "de"
    store(site, "f")
    assert (read(cursor), read(cursor)) == ("f", "")
