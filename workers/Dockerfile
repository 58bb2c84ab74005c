# From the top of the repository: docker build --file workers/Dockerfile --tag dcrawl .

# Debian, since pycurl has no wheels for Alpine's C library.
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /src/
COPY dcrawl /src/dcrawl
RUN pip install --no-cache-dir /src && useradd --create-home --uid 10001 dcrawl

USER 10001
WORKDIR /home/dcrawl
COPY workers workers
CMD ["dcrawl", "worker"]
