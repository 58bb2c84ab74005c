// Scrolls the page as a reader would, so that it loads the rest. Runs beside observer.js.

const SCREEN = 0.9; // of a scroller's height, so that no row falls between two steps
const IDLE_SCREENS = 50; // after this many that load nothing, it skips to the next watched element
const IDLE_WAITS = 3; // after this many waits for timers that load nothing, it waits for no more
const LONGEST_PAUSE = 1600; // milliseconds after one step
const THROTTLE = 300; // milliseconds; a page may ignore a step that comes sooner after another

const reached = new Map(); // how far down each scroller has been
let lastStep = null;
let lastStepAt = -Infinity;
let loads = 0;
let idleScreens = 0;
let idleWaits = 0;

// Takes one step. Returns "moved", "end" if nothing is left, or "limit".
async function scrollOn(mostLoads) {
  reviewLastStep();
  const next = mostLoads && nextStep();
  if (lastStep?.mayBeIgnored && (!next || dropped.size)) return announceAgain();
  if (!next) return "end";
  if (loads >= mostLoads) return "limit";
  const { scroller, top, listens } = next;
  const from = scroller.scrollTop;
  rememberRows();
  lastStep = { scroller, length: scroller.scrollHeight, elements: countElements() };
  lastStep.mayBeIgnored = listens && performance.now() - lastStepAt < THROTTLE;
  lastStepAt = performance.now();
  tellHooks("dcrawl:scrolling");
  scroller.scrollTo({ top, behavior: "instant" });
  lastStep.distance = scroller.scrollTop - from;
  reached.set(scroller, top);
  idleScreens++;
  await reaction();
  return "moved";
}

async function announceAgain() {
  const { scroller } = lastStep;
  const isPage = scroller === document.scrollingElement;
  lastStep.mayBeIgnored = false;
  await new Promise((resolve) => setTimeout(resolve, lastStepAt + THROTTLE - performance.now()));
  lastStepAt = performance.now();
  (isPage ? document : scroller).dispatchEvent(new Event("scroll", { bubbles: isPage }));
  await reaction();
  return "moved";
}

// Waits until the page has drawn a frame without new elements, and has no timer running.
async function reaction() {
  const until = performance.now() + LONGEST_PAUSE;
  let hasWaited = false;
  while (performance.now() < until) {
    const before = addedElements;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const waits = idleWaits < IDLE_WAITS && hasTimers();
    hasWaited ||= waits;
    if (!waits && addedElements === before) break;
  }
  if (hasWaited) idleWaits++;
}

function reviewLastStep() {
  if (!lastStep) return;
  const { scroller, length, elements, distance } = lastStep;
  const hasDropped = keepDroppedRows(scroller, viewOf(scroller), distance);
  if (!hasDropped && scroller.scrollHeight <= length && countElements() <= elements) return;
  loads++;
  idleScreens = idleWaits = 0;
  lastStep = null;
  reached.set(scroller, scroller.scrollTop); // it has moved back if rows were taken from its top
}

// An inner scroller is read to its end once the window has brought it into view.
function nextStep() {
  const page = document.scrollingElement;
  const inner = [...elementsUnder(document)].filter(isInnerScroller).reverse();
  const steps = inner.map((scroller) => stepOf(scroller, [])).filter(Boolean);
  const rects = steps.map(({ scroller }) => scroller.getBoundingClientRect());
  const inView = rects.findIndex(({ top, bottom }) => bottom <= innerHeight || top <= 0);
  const stops = rects.map(({ bottom }) => bottom);
  return steps[inView] ?? (page && stepOf(page, stops)) ?? steps[0];
}

// `stops` are heights on the screen that must not be skipped.
function stepOf(scroller, stops) {
  const end = scroller.scrollHeight - scroller.clientHeight;
  const from = reached.get(scroller) ?? 0;
  if (from >= end - 1) return null;
  const { listens, watched } = interestIn(scroller);
  const view = viewOf(scroller);
  const ahead = [...stops, ...watched].map((y) => y - view.bottom).filter((gap) => gap >= 0);
  const screen = Math.max(view.height * SCREEN, 1);
  if (!listens && !ahead.length) return null;
  const gap = ahead.reduce((a, b) => Math.min(a, b), Infinity);
  const stride = listens && idleScreens < IDLE_SCREENS ? screen : gap + screen / 2;
  return { scroller, listens, top: Math.min(from + stride, end) };
}

// Whether a script listens to the scroller, and where the elements are that scripts watch in it.
function interestIn(scroller) {
  let interest = { listens: true, watched: [] };
  const read = (event) => (interest = JSON.parse(event.detail));
  addEventListener("dcrawl:interest", read);
  tellHooks("dcrawl:scroller", scroller);
  removeEventListener("dcrawl:interest", read);
  return interest;
}

function isInnerScroller(element) {
  if (element.scrollHeight <= element.clientHeight + 1 || !element.clientHeight) return false;
  const isPage = element === document.scrollingElement || element === document.documentElement;
  return !isPage && /auto|scroll/.test(getComputedStyle(element).overflowY);
}

function viewOf(scroller) {
  const top = scroller === document.scrollingElement ? 0 : scroller.getBoundingClientRect().top;
  return { top, height: scroller.clientHeight, bottom: top + scroller.clientHeight };
}
