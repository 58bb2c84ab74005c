"""The child process. It answers jobs in order, over the socket that is its standard input.

Each message is a frame: its length, then its bytes. A job is two frames, the ParseJob and the body.
The answer is the ParsedPage and then, if the job asks for it, the Content. So the links are safe
before work on the content begins. An exception's traceback takes the place of what was still due.
The answer for a document or an asset is one frame, with its content.
"""

import contextlib
import gc
import os
import signal
import sys
import time
import traceback

from msgspec import msgpack
from selectolax.lexbor import SelectolaxError

from dcrawl._parsing import limits
from dcrawl._parsing.messages import FRAME_LENGTH, ParseJob
from dcrawl._parsing.page import read_content, read_page

# Standard output would not do: any module that loads with the interpreter may print to that.
_answers = open(0, "wb", closefd=False)  # noqa: SIM115


def main() -> None:
    # The worker ends this process, by closing its input if it is killed itself.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    gc.freeze()
    gc.set_threshold(20_000)  # a page makes thousands of objects, and hardly any cycle
    memory, jobs = limits.memory_limit(), msgpack.Decoder(ParseJob)
    while True:
        job, size = jobs.decode(_read(_read_length())), _read_length()
        memory.set(limits.bytes_for_page(size))
        try:
            _answer(job, _read(size))
        except (MemoryError, SelectolaxError):  # Lexbor fails only when it runs out of memory
            os._exit(limits.OUT_OF_MEMORY)
        except Exception:
            _send(traceback.format_exc())
        limits.lift_time_limit()
        if memory.used() > limits.MOST_BYTES_BETWEEN_JOBS:
            os._exit(limits.RETIRED)


def _answer(job: ParseJob, body: bytes) -> None:
    if job.document:
        from dcrawl._parsing.document import parse_document

        limits.limit_time(limits.SECONDS_FOR_DOCUMENT)
        _send(parse_document(job, body))
        return
    if job.asset:
        from dcrawl._parsing.asset import parse_asset

        limits.limit_time(limits.SECONDS_FOR_ASSET)
        _send(parse_asset(job, body))
        return
    if job.content:
        import dcrawl._content  # noqa: F401  # an import may fail once a tree has filled the memory
    started = time.process_time()
    for_links, for_content = limits.seconds_for(job, len(body))
    limits.limit_time(for_links)
    html, page = read_page(job, body)
    if not job.content_only:
        _send(page)
    if job.content:
        limits.limit_time(started + for_content - time.process_time())
        _send(read_content(html, page.document, job.content))


def _read_length() -> int:
    return int(FRAME_LENGTH.unpack(_read(FRAME_LENGTH.size))[0])


def _read(length: int) -> bytes:
    data = b""
    with contextlib.suppress(ConnectionResetError):
        data = sys.stdin.buffer.read(length)
    if len(data) < length:  # the worker has gone
        os._exit(0)
    return data


def _send(message: object) -> None:
    data = msgpack.encode(message)
    _answers.writelines([FRAME_LENGTH.pack(len(data)), data])
    _answers.flush()


if __name__ == "__main__":
    main()
