from dcrawl._frontier.keys import REGISTRY


def age(client, name, seconds):
    """Move all that has happened to the crawl so far into the past."""
    key = f"{REGISTRY}:crawl:{name}"
    for field in "created", "paused", "ended":
        if client.hexists(key, field):
            client.hincrby(key, field, -1000 * seconds)
