"""Recognises requests that only count visits or bring advertising.

The lists are short on purpose. They name what is common and never builds a page, so consent
managers, feature flags and search services are not on them.
"""

import re

from dcrawl._web.urls import hostname_of, origin_of

# Each stands for its subdomains too. Where a company's own site is on the same domain, only the
# hosts that collect are named.
_HOSTS = frozenset(
    """
    google-analytics.com analytics.google.com googletagmanager.com googletagservices.com
    doubleclick.net googlesyndication.com googleadservices.com adservice.google.com
    connect.facebook.net bat.bing.com clarity.ms snap.licdn.com ads.linkedin.com ads-twitter.com
    analytics.twitter.com analytics.tiktok.com ct.pinterest.com sc-static.net alb.reddit.com
    mc.yandex.ru mc.yandex.com hm.baidu.com cloudflareinsights.com vercel-insights.com
    va.vercel-scripts.com plausible.io cdn.usefathom.com simpleanalyticscdn.com gc.zgo.at
    cloud.umami.is matomo.cloud stats.wp.com pixel.wp.com statcounter.com
    cdn.segment.com api.segment.io cdn.mxpnl.com api-js.mixpanel.com api.mixpanel.com
    cdn.amplitude.com api.amplitude.com api2.amplitude.com heapanalytics.com i.posthog.com
    hotjar.com hotjar.io fullstory.com mouseflow.com crazyegg.com contentsquare.net
    hs-analytics.net track.hubspot.com munchkin.marketo.net omtrdc.net demdex.net 2o7.net
    chartbeat.com chartbeat.net parsely.com quantserve.com scorecardresearch.com
    nr-data.net js-agent.newrelic.com ingest.sentry.io ingest.us.sentry.io ingest.de.sentry.io
    browser-intake-datadoghq.com browser-intake-datadoghq.eu monorail-edge.shopifysvc.com
    amazon-adsystem.com adnxs.com adsrvr.org criteo.com criteo.net taboola.com outbrain.com
    pubmatic.com rubiconproject.com openx.net casalemedia.com moatads.com carbonads.com
    carbonads.net buysellads.com ethicalads.io
    """.split()  # noqa: SIM905
)
# Where such services collect when they are served from the site's own host.
_PATHS = re.compile(
    r"/(?:[gjr]/collect|gtag/js|gtm\.js|(?:matomo|piwik)\.(?:js|php)|js/plausible[\w.-]*\.js)$"
    r"|^/(?:cdn-cgi/(?:rum|zaraz)|_vercel/(?:speed-)?insights|\.well-known/shopify/monorail"
    r"|b/ss)(?:/|$)"
)
# A page may well read from these paths, but what it posts there is an event.
_POSTED_PATHS = re.compile(
    r"/(?:collect|beacon|telemetry|pageviews?|web-vitals|rum|i/v0/e|ingest/e"
    r"|analytics/(?:events?|track))/?$"
)
# Posts to these paths may also ask for data, so their bodies decide.
_SHARED_PATHS = re.compile(r"/(?:events?|send|track|log)/?$")
_PAGE_VIEW = re.compile(rb'"\$?page[_ ]?view"|"payload":\{"website"', re.IGNORECASE)


def is_tracker_host(url: str) -> bool:
    labels = hostname_of(url).removesuffix(".").split(".")
    return any(".".join(labels[start:]) in _HOSTS for start in range(len(labels)))


def is_tracker_path(method: str, url: str, body: bytes | None) -> bool:
    path = url.removeprefix(origin_of(url)).partition("?")[0]
    if body and _SHARED_PATHS.search(path) and _PAGE_VIEW.search(body):
        return True
    return bool(_PATHS.search(path) or (method == "POST" and _POSTED_PATHS.search(path)))
