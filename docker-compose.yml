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
    args:
      RENDER: ${DCRAWL_RENDER:-} # DCRAWL_RENDER=1 adds Chromium, for --render
  init: true
  shm_size: 1gb # Docker's 64 MB is too little for Chromium. Only what is used takes memory.
  environment: &environment
    DCRAWL_REDIS_URL: redis://redis:6379/0
    DCRAWL_SPIDER: ${DCRAWL_SPIDER-spiders/headings.py} # what workers may run, separated by colons
    DCRAWL_LOG_FORMAT: # a variable with no value here is passed on from your shell, if set
  volumes:
    - warc:/warc
    - output:/home/dcrawl/output
    - ./workers/spiders:/home/dcrawl/spiders:ro
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7
    # When it is full, crawls pause. With no limit, it would grow until the kernel killed it.
    command: >-
      redis-server --dir /data --appendonly yes
      --maxmemory ${DCRAWL_REDIS_MEMORY:-1gb} --maxmemory-policy noeviction
    healthcheck:
      # With -e, the reply "LOADING" counts as a failure.
      test: [CMD, redis-cli, -e, ping]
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

  # DCRAWL_TOKEN=... docker compose --profile serve up --detach
  serve:
    <<: *dcrawl
    profiles: [serve]
    command: dcrawl serve --host 0.0.0.0 --port 8000
    environment:
      <<: *environment
      DCRAWL_TOKEN: # it refuses to start without one
    healthcheck:
      # The image has no curl.
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 30s
    # It speaks plain HTTP, so only this host may reach it.
    ports: ["127.0.0.1:${DCRAWL_SERVE_PORT:-8000}:8000"]
    restart: unless-stopped

  rq-worker:
    <<: *dcrawl
    profiles: [rq]
    # RQ's usual worker would fork, and so import the handler anew, for each record. The two
    # intervals make it look for the jobs of lost workers every half minute, not every ten minutes.
    command: >-
      rq worker --config workers.rq_settings --serializer json
      --worker-class workers.rq_worker.PatientSimpleWorker --worker-ttl 45 --maintenance-interval 30
    restart: unless-stopped
    stop_grace_period: 70s # a turn of 30 s, and its last request

volumes:
  redis-data:
  warc: # for --warc /warc
  output: # of workers/handlers.py
