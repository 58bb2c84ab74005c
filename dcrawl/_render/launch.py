"""Starts a Chromium that cannot reach the network."""

import logging
import os

from playwright.async_api import Browser, Error, Playwright
from playwright.async_api import TimeoutError as LaunchTimeout

from dcrawl._render.installed import chromium_programs

log = logging.getLogger("dcrawl")

HEAP_MIB = 512

# Playwright intercepts a page's requests. These stop all that it does not see: WebSockets, shared
# workers, preconnects, WebRTC and Chromium's own services.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # addresses too, not only names
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
)
# Chromium reads only the last such list, so this one replaces Playwright's.
_FEATURES_OFF = (
    # They would change a page's URL.
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    # They send multicast, which needs no resolver.
    "MediaRouter",
    "WebRtcHideLocalIpsWithMdns",
    # They would try the network in vain.
    "AimEnabled",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
    # They start further processes for each page.
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    # It builds a new frame and compositor for each page of a tab.
    "RenderDocument",
    # They get in the way of automation.
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "PaintHolding",
)
_ARGUMENTS = (
    *_NO_NETWORK,
    f"--disable-features={','.join(_FEATURES_OFF)}",
    f"--js-flags=--max-old-space-size={HEAP_MIB}",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
    "--kiosk",  # no tab strip or toolbar to draw
)
# Playwright passes these by default. They are left out, because crawled pages are untrusted.
_UNSAFE_DEFAULTS = ("--disable-ipc-flooding-protection", "--disable-popup-blocking")


async def launch(playwright: Playwright) -> Browser:
    """Start the first browser that can start. Ubuntu's may be a stub that asks for a snap."""
    *preferred, last = chromium_programs() or [None]
    for program in preferred:
        try:
            return await _launch_safely(playwright, program)
        except Error as error:
            log.info("%s did not start: %s", program, error.message.partition("\n")[0])
    return await _launch_safely(playwright, last)


async def _launch_safely(playwright: Playwright, program: str | None) -> Browser:
    if os.geteuid() == 0:  # Chromium has no sandbox for root
        return await _launch(playwright, program, sandbox=False)
    try:
        return await _launch(playwright, program, sandbox=True)
    except LaunchTimeout:
        raise
    except Error:  # each system refuses the sandbox in other words, so only a trial tells
        browser = await _launch(playwright, program, sandbox=False)
        log.warning("Chromium's sandbox is not available here, so pages run without it")
        return browser


async def _launch(playwright: Playwright, program: str | None, sandbox: bool) -> Browser:
    return await playwright.chromium.launch(
        executable_path=program,
        args=_ARGUMENTS,
        ignore_default_args=_UNSAFE_DEFAULTS,
        chromium_sandbox=sandbox,
        handle_sigint=False,  # Ctrl-C reaches the driver too, while the worker finishes its pages
        timeout=60_000,
    )
