"""The steps of one task: from its lease to a request, a response, a record and a commit."""

import logging
import traceback
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.commits import FinishLogin, FinishRescan, HostReport, SkipSitemap
from dcrawl._frontier.tasks import Task
from dcrawl._model.errors import DcrawlError
from dcrawl._transport import FetchResult, Request, describe
from dcrawl._worker import commits, outages, retries, robots, sitemaps
from dcrawl._worker.context import Attempt, SiteContext
from dcrawl._worker.cookies import Cookies, unpack_cookies
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.link_filter import AllowFailed
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.records import blank_record, read_response
from dcrawl._worker.responses import health_of
from dcrawl._worker.stand_ins import is_challenge, reject_stand_in

log = logging.getLogger("dcrawl")

# After two workers have died while they held a task, it goes to quarantine and runs alone. If two
# more die then, the task is taken for the cause, and is given up.
_LOSSES_UNTIL_POISON = 4


async def process(attempt: Attempt, extensions: Sequence[Extension]) -> Outcome:
    """Do a leased task, and return what is to be committed."""
    site, task = attempt.site, attempt.task

    if task.kind == "rescan" and task.losses < _LOSSES_UNTIL_POISON:
        from dcrawl._worker import rescan

        attempt.host_report = HostReport(unrequested=True)
        attempt.send_host_report()
        return await rescan.run(attempt)

    # Some tasks need no request, such as a page that robots.txt forbids.
    if outcome := _outcome_without_request(attempt) or _fail_without_login(attempt):
        attempt.host_report = HostReport(unrequested=True)
        return outcome

    if task.kind == "login":
        for extension in extensions:
            await extension.log_in(attempt)

    # The request and its response. After a transient failure, the task goes back to the queue.
    if task.hops and site.reply.has_chain_cookies:
        attempt.cookies = unpack_cookies(site.frontier.chain_cookies(task.key))
    await fetch(attempt, site.requests.build(task, attempt.cookies), extensions)
    if spares := retries.cookies_it_may_have_lacked(attempt):
        await _fetch_again_with(spares, attempt, extensions)
    if await outages.is_part_of_outage(attempt):
        return retries.hand_back(attempt)
    if retries.should_retry(attempt):
        return retries.retry_later(attempt)
    if retries.redirects_to_itself_for_a_cookie(attempt):
        return retries.retry_now(attempt)

    # robots.txt and sitemaps get no record.
    if task.kind == "robots":
        return robots.read(attempt)
    if task.kind == "sitemap":
        return await sitemaps.read(attempt)

    # The record, with the page's links. Extensions may render it, or add its content.
    await read_response(attempt)
    reject_stand_in(attempt)
    for extension in extensions:
        await extension.on_page(attempt)

    # The commit. The outbox filters its links, and the next exchange takes it to Redis.
    redirect = retries.describe_redirect(attempt)
    return commits.finish_page(attempt.lease, task, attempt.page, site.link_filter, redirect)


async def fetch(
    attempt: Attempt,
    request: Request,
    extensions: Sequence[Extension],
    send: Callable[[Request], Awaitable[FetchResult]] | None = None,
) -> FetchResult:
    """Send a request through the extensions' hooks, and note what the answer shows of the host.

    `send` is for a request that is not under the limiter of the attempt's site.
    """
    site, attempt.request = attempt.site, request
    for extension in extensions:
        extension.on_request(attempt)
    for extension in extensions:
        await extension.before_send(attempt)
    attempt.number = site.requests_sent + 1
    attempt.response = response = await (send or site.send)(attempt.request)
    is_firewall = (response.status or 0) >= 500 and await is_challenge(attempt)
    health = "fine" if is_firewall else health_of(response)  # waiting would not help
    cookies = None if attempt.has_old_login else attempt.cookies
    attempt.host_report = site.requests.learn_from(attempt.task, response, health, cookies)
    for extension in extensions:
        extension.on_response(attempt)
    return attempt.response


async def _fetch_again_with(
    cookies: Cookies, attempt: Attempt, extensions: Sequence[Extension]
) -> None:
    site, task = attempt.site, attempt.task
    attempt.send_host_report()
    if await site.permits.acquire(task.url, obeys_robots=False) != "granted":
        raise EndAttempt(retries.hand_back)
    site.prolong_lease(attempt.lease)
    await fetch(attempt, site.requests.build(task, attempt.cookies | cookies), extensions)


async def run_task(attempt: Attempt, extensions: Sequence[Extension]) -> None:
    """Process a task, and put an outcome for it in the outbox however that ends."""
    outbox = attempt.site.outbox
    try:
        outcome = await process(attempt, extensions)
        for extension in extensions:
            await extension.before_commit(attempt)
    except EndAttempt as end:
        outcome = end.build_outcome(attempt)
    except (GeneratorExit, KeyboardInterrupt, ImportError):  # it was cancelled, or the worker ends
        outbox.add(retries.hand_back(attempt))
        raise
    except Exception as error:
        if isinstance(error, DcrawlError) and not hasattr(attempt, "response"):
            raise  # Redis has failed before the request, and the task will be started again
        status = attempt.response.status if hasattr(attempt, "response") else None
        outcome = _unreadable(attempt, error, status)
    outcome.commit.host, outcome.commit.login = attempt.host_report, attempt.login.generation
    outbox.add(outcome)


def fail_unsent(site: SiteContext, error: Exception, outcome: Outcome) -> Outcome:
    """Return what takes the place of an outcome whose links could not be filtered."""
    lease = outcome.commit.lease
    status = outcome.page.status if outcome.page else None
    attempt = Attempt(site, lease, outcome.task or Task.of_lease(lease))
    if isinstance(error, AllowFailed):
        trace = "".join(traceback.format_exception(error.__cause__)).rstrip()
        kind = "allow", type(error.__cause__).__name__
        site.crawl.failure_log.add(kind, f"{attempt.task.url}: {error}", trace)
        failure = fail(attempt, "handler_failed", attempt.task.tries + 1, str(error), status)
    else:
        failure = _unreadable(attempt, error, status)
    failure.commit.host = outcome.commit.host
    return failure


def _unreadable(attempt: Attempt, error: Exception, status: int | None) -> Outcome:
    log.error("could not read %s", attempt.task.url, exc_info=error)
    return fail(attempt, "unreadable", attempt.task.tries + 1, describe(error), status)


def _outcome_without_request(attempt: Attempt) -> Outcome | None:
    site, task = attempt.site, attempt.task
    if task.trail.is_outgoing:
        return commits.hand_on(attempt.lease, task.from_scratch())
    is_exempt = task.is_robots_or_sitemap or task.seeded or task.kind in ("login", "rescan")
    if not is_exempt and task.url in site.link_filter.exclusions:
        return commits.exclude(attempt.lease, site.crawl.limits)
    if not is_exempt and site.link_filter.would_sign_out(task.url) and not task.checked_as:
        return commits.skip_sign_out(attempt.lease, task)
    if task.losses >= _LOSSES_UNTIL_POISON:
        return fail(attempt, "worker_lost", task.losses, "each worker that took it was lost")
    if site.reply.is_circuit_open and site.reply.proxy_failure:
        return fail(attempt, "proxy", task.tries, site.reply.proxy_failure)
    if site.reply.is_circuit_open:
        return fail(attempt, "site_down", task.tries, "too many requests to the site had failed")

    obeys_robots = site.config.speaks_http and not site.options.ignore_robots
    if task.kind == "robots":
        return None if obeys_robots else robots.finish(attempt, RobotsFile())
    if task.kind == "sitemap":
        if not site.config.speaks_http:
            return sitemaps.finish(attempt, None)
        return Outcome(SkipSitemap(attempt.lease)) if site.reply.is_at_max_pages else None

    if not obeys_robots or task.kind == "login":
        return None
    rules = site.link_filter.robots_for(task.url)
    if rules is None:  # Redis has lost the file since it gave the lease, as in a failover
        return retries.hand_back(attempt)
    if rules.file.failure:
        return fail(attempt, rules.file.failure, rules.file.tries, rules.file.detail)
    if rules.allows(task.url):
        return None
    if task.checked_as and (status := rules.file.server_error):
        return fail(attempt, "robots_unavailable", 0, f"its robots.txt answered {status}")
    if task.trail.urls:  # the check has gone on with cookies, and has no record yet
        return _end_at_last_redirect(attempt)
    return commits.skip(attempt.lease, task, rules.file)


def _end_at_last_redirect(attempt: Attempt) -> Outcome:
    site, task = attempt.site, attempt.task
    urls, statuses = task.trail.urls, task.trail.statuses
    trail = replace(task.trail, urls=urls[:-1], statuses=statuses[:-1])
    last = replace(task, url=urls[-1], trail=trail)
    page = blank_record(last, site.config.id, 1, None)
    page.status, page.redirect_to = statuses[-1], task.url
    return commits.finish_page(attempt.lease, last, page, site.link_filter)


def _fail_without_login(attempt: Attempt) -> Outcome | None:
    if attempt.login.failure and attempt.task.kind in ("page", "sitemap"):
        return fail(attempt, "login_failed", attempt.task.tries, attempt.login.failure)
    return None


def fail(
    attempt: Attempt, error: str, tries: int, detail: str | None, status: int | None = None
) -> Outcome:
    """Return the commit for a task of any kind that has ended with this error."""
    site, task = attempt.site, attempt.task
    if task.kind == "robots":
        return robots.finish(attempt, RobotsFile(failure=error, tries=tries, detail=detail))
    if task.kind == "sitemap":
        return sitemaps.fail(attempt, error)
    if task.kind == "login":
        return Outcome(FinishLogin(attempt.lease, failure=detail or error))
    if task.kind == "rescan":
        return Outcome(FinishRescan(attempt.lease, has_failed=True))
    page = blank_record(task, site.config.id, tries, error)
    page.status, page.error_detail = status, detail
    return commits.finish_page(attempt.lease, task, page, site.link_filter)
