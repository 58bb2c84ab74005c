# From the top of the repository: docker build --file workers/Dockerfile --tag dcrawl .
# Add --build-arg RENDER=1 for workers that render.

# Debian, since pycurl has no wheels for Alpine's C library.
FROM python:3.13-slim

ARG RENDER=
RUN if [ -n "$RENDER" ]; then \
      apt-get update \
      && apt-get install --yes --no-install-recommends chromium chromium-sandbox \
      && rm -rf /var/lib/apt/lists/*; \
    fi

COPY pyproject.toml README.md LICENSE /src/
COPY dcrawl /src/dcrawl
RUN pip install --no-cache-dir "/src[parquet,pdf,s3,serve,xlsx${RENDER:+,render}]"

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 dcrawl \
    && install --directory --owner dcrawl /warc /home/dcrawl/output

USER 10001
WORKDIR /home/dcrawl
COPY workers workers
CMD ["dcrawl", "worker"]
