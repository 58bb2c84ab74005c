# docker compose up --detach --scale worker=8
# docker compose run --rm coordinator https://example.com/ --name example
# docker compose exec -T worker dcrawl export example > pages.jsonl
#
# See docs/docker.md.

name: dcrawl

x-dcrawl: &dcrawl
  build:
    context: .
    dockerfile: workers/Dockerfile
  init: true
  environment:
    DCRAWL_REDIS_URL: redis://redis:6379/0
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7
    command: redis-server --port 6379 --dir /data --appendonly yes --maxmemory-policy noeviction
    healthcheck:
      # With -e, the reply "LOADING" counts as a failure.
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 2s
      timeout: 2s
      start_period: 5m
    # It has no password, so only this host may reach it.
    ports: ["127.0.0.1:${DCRAWL_REDIS_PORT:-6379}:6379"]
    volumes: ["redis-data:/data"]
    restart: unless-stopped

  worker:
    <<: *dcrawl
    command: dcrawl worker
    restart: unless-stopped
    stop_grace_period: 15s # open requests get 5 s, and then go back to the queue

  # A service with a profile starts only when it is asked for.
  coordinator:
    <<: *dcrawl
    profiles: [coordinator]
    entrypoint: dcrawl submit --wait

  rq-worker:
    <<: *dcrawl
    profiles: [rq]
    command: rq worker --config workers.rq_settings --serializer json
    restart: unless-stopped
    stop_grace_period: 70s # a turn of 30 s, and its last request

volumes:
  redis-data:
