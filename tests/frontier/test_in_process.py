import pytest

from dcrawl import DcrawlError
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.servers import in_process_redis
from dcrawl._frontier.store import Store


def spy_on_scripts(client):
    sent, execute = [], client.execute_command

    def execute_command(*command, **options):
        sent.append(command[1])
        return execute(*command, **options)

    client.execute_command = execute_command
    return sent


def test_a_script_is_sent_in_full_only_once():
    client = in_process_redis()
    registry, sent = Registry(Store(client)), spy_on_scripts(client)
    assert [registry.live() for _ in range(3)] == [[], [], []]
    assert ["SMEMBERS" in script for script in sent] == [False, True, False, False]


def test_a_script_still_runs_if_the_interpreter_has_forgotten_it():
    client = in_process_redis()
    registry = Registry(Store(client))
    registry.live()
    client.eval("for k in pairs(redis) do if k:find('^script_') then redis[k] = nil end end", 0)
    assert registry.live() == []


def test_lua_keeps_its_library_and_still_refuses_new_globals():
    store = Store(in_process_redis())
    assert store.call("EVAL", "return cjson.encode({string.upper(ARGV[1])})", 0, "a") == b'["A"]'
    with pytest.raises(DcrawlError, match="global"):
        store.call("EVAL", "stray = 1", 0)


def test_lua_still_collects_its_garbage():
    client = in_process_redis()
    script = "redis.weak = redis.weak or setmetatable({{}}, {__mode = 'v'})"
    for _ in range(20):
        client.eval(f"{script} local garbage = string.rep(ARGV[1], 1e5)", 0, _)
    assert client.eval("return #redis.weak", 0) == 0
