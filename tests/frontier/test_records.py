from msgspec import msgpack

from dcrawl import Page
from dcrawl._frontier.codec import (
    Packer,
    Unpacker,
    add_content,
    encode_record,
    pack_content,
    pack_whole,
    unpack_whole,
)
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.record_cache import RecordCache
from dcrawl._model.follow import FollowRequest
from dcrawl._zstd import zstd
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
    plain = [packer.pack(encode_record(page)) for page in pages]
    dictionary = packer.propose_dictionary()
    packer.use(dictionary)
    packed = packer.pack(encode_record(pages[-1]))
    assert len(packed) < len(plain[-1]) / 3
    assert Unpacker(lambda: dictionary).unpack(b" " + packed) == pages[-1]
    assert Unpacker(lambda: None).unpack(b" " + packed) is None


def test_a_new_field_goes_by_name_in_a_frame_that_the_first_release_does_not_read():
    page = Page(HOME, error="unreadable", error_detail="ValueError: é")
    first_frame = zstd.ZstdDecompressor()
    by_position = msgpack.decode(first_frame.decompress(pack_page(page)))
    assert (len(by_position), by_position[:3]) == (28, [HOME, None, "unreadable"])
    by_name = msgpack.decode(zstd.decompress(first_frame.unused_data))
    assert by_name == {"error_detail": "ValueError: é"}
    assert Unpacker(lambda: None).unpack(b" " + pack_page(page)) == page


def test_a_record_with_no_new_field_is_one_frame():
    frame = zstd.ZstdDecompressor()
    frame.decompress(pack_page(Page(HOME)))
    assert frame.unused_data == b""


def test_a_field_of_a_later_release_is_passed_over():
    later = zstd.compress(msgpack.encode({"error_detail": "known", "mood": "unknown"}))
    stored = b" " + pack_page(Page(HOME)) + later
    assert Unpacker(lambda: None).unpack(stored) == Page(HOME, error_detail="known")


def test_content_without_items_is_what_the_first_release_reads():
    stored = msgpack.decode(zstd.decompress(pack_content(Page(HOME, text="Hi"))))
    assert stored == [HOME, None, None, None, "Hi", None]


def test_a_spiders_record_comes_back_whole_and_its_items_are_content():
    values = {"id": 2**70, "sizes": [1.0, None, {"é": True}]}
    follow = FollowRequest(HOME, method="POST", body=b"\xff\0", meta=values)
    page = Page(HOME, method="POST", request_hash="a1", meta=values, follows=[follow])
    page.items, page.item_types = [values, {}], [None, "Product"]
    read = Unpacker(lambda: None).unpack(b" " + pack_page(page))
    assert read.items is read.item_types is None
    assert add_content(read, pack_content(page))
    assert read == page == unpack_whole(pack_whole(page))
    assert not add_content(Page(HOME, request_hash="b2"), pack_content(page))


def test_only_the_latest_records_are_kept_at_hand_and_only_for_a_reader():
    records = RecordCache()
    records.add(b"unasked", b"flat")
    with records.enabled():
        assert records.take(b"unasked") is None
        records.add(b"large", b"x" * 20_000)
        assert records.take(b"large") is None
        for n in range(3000):
            records.add(b"%d" % n, b"flat %d" % n)
        assert (records.take(b"0"), records.take(b"2999")) == (None, b"flat 2999")
    assert records.take(b"2998") is None
