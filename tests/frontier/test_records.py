from dcrawl import Page
from dcrawl._frontier.codec import Packer, Unpacker, flatten
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.just_packed import JustPacked
from tests.support.frontier import HOME, Site, pack_page


def store(site, *names):
    for name in names:
        site.client.rpush(site.keys.records, b" " + pack_page(Page(HOME + name)))


def read(cursor):
    return "".join(page.url.removeprefix(HOME) for page in cursor.read())


def test_a_record_comes_back_whole():
    page = Page(HOME, 200, title="a b\n☃", links=[HOME], elapsed=0.25, duplicate_of=HOME + "first")
    assert Unpacker(lambda: None).unpack(b"https://site.test/first " + pack_page(page)) == page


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


def test_a_dictionary_shrinks_records_and_only_that_one_opens_them():
    menu = [f"{HOME}section/{n**7}" for n in range(40)]
    pages = [Page(f"{HOME}{n}", 200, links=menu) for n in range(50)]
    packer = Packer()
    plain = [packer.pack(flatten(page)) for page in pages]
    dictionary = packer.propose_dictionary()
    packer.use(dictionary)
    packed = packer.pack(flatten(pages[-1]))
    assert len(packed) < len(plain[-1]) / 3
    assert Unpacker(lambda: dictionary).unpack(b" " + packed) == pages[-1]
    assert Unpacker(lambda: None).unpack(b" " + packed) is None


def test_only_the_latest_records_are_kept_at_hand_and_only_for_a_reader():
    records = JustPacked()
    records.add(b"unasked", b"flat")
    with records.kept():
        assert records.take(b"unasked") is None
        records.add(b"large", b"x" * 20_000)
        assert records.take(b"large") is None
        for n in range(3000):
            records.add(b"%d" % n, b"flat %d" % n)
        assert (records.take(b"0"), records.take(b"2999")) == (None, b"flat 2999")
    assert records.take(b"2998") is None
