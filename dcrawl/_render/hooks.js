// Tracks the page's timers, and its interest in scrolling. Runs before its scripts, which can undo
// it, so it is not a defence.
(() => {
  const SHORT_DELAY = 1500; // milliseconds; a timer that is set for longer is not waited for

  const { setTimeout: after, setInterval: every, clearTimeout: clear } = window;
  const pending = new Map(); // each timer's delay
  let routine = null; // the delays of the timers that run all the time, once scrolling has begun

  window.setTimeout = (callback, delay, ...rest) => {
    // What waits for the scrolling to pause need not wait.
    if (window.event?.type === "scroll" && !(delay > SHORT_DELAY)) delay = 0;
    const id = after(callback, delay, ...rest);
    if (!(delay > SHORT_DELAY)) {
      pending.set(id, delay);
      after(() => pending.delete(id), delay);
    }
    return id;
  };
  window.setInterval = (callback, delay, ...rest) => {
    const id = every(callback, delay, ...rest);
    if (!(delay > SHORT_DELAY)) pending.set(id, delay);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    pending.delete(id);
    clear(id);
  };

  const listenedTo = new WeakSet();
  const { addEventListener: listen } = EventTarget.prototype;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    if (type === "scroll" || type === "scrollend") listenedTo.add(this ?? window);
    return listen.call(this ?? window, type, ...rest);
  };

  const watched = new Set();
  const { observe } = IntersectionObserver.prototype;
  IntersectionObserver.prototype.observe = function (element) {
    observe.call(this, element);
    watched.add(element);
  };

  // observer.js shares no variables with the page, so it asks by events.
  const answer = (type, handler) => listen.call(window, `dcrawl:${type}`, handler, true);
  answer("idle", (event) => {
    if ([...pending.values()].some((delay) => !routine?.has(delay))) event.preventDefault();
  });
  answer("scrolling", () => (routine ??= new Set(pending.values())));
  answer("scroller", (event) => {
    const [scroller] = event.composedPath();
    const isPage = scroller === document.scrollingElement;
    const targets = isPage ? [document, window] : [scroller];
    const inside = [...watched].filter((element) => element.isConnected && has(scroller, element));
    const interest = {
      listens: targets.some((target) => listenedTo.has(target) || target.onscroll),
      watched: inside.map((element) => element.getBoundingClientRect().top),
    };
    dispatchEvent(new CustomEvent("dcrawl:interest", { detail: JSON.stringify(interest) }));
  });

  function has(ancestor, node) {
    while (node && node !== ancestor) node = node.assignedSlot ?? node.parentNode ?? node.host;
    return Boolean(node);
  }

  // A POST that is to outlive the page is a beacon, unless the page reads the answer. So it is sent
  // only then.
  const { fetch: send } = window;
  window.fetch = (resource, options) => {
    const outlivesPage = options?.keepalive ?? resource?.keepalive;
    if (!(outlivesPage && (options?.body ?? resource.body))) return send(resource, options);
    const pull = async (stream) => {
      const answer = await send(resource, options);
      if (!answer.ok) throw new TypeError("Failed to fetch"); // it is too late to tell the status
      stream.enqueue(new Uint8Array(await answer.arrayBuffer()));
      stream.close();
    };
    const headers = { "content-type": "application/json" };
    const body = new ReadableStream({ pull }, { highWaterMark: 0 });
    return Promise.resolve(new Response(body, { headers }));
  };

  // A form is never sent, but the attempt alone would stop the page from loading.
  const { submit } = HTMLFormElement.prototype;
  HTMLFormElement.prototype.submit = function () {
    if (!/post/i.test(this.getAttribute("method"))) submit.call(this);
  };

  // Disable calls that would lose the DOM, or cost a round trip to the driver each.
  const nothing = () => null;
  window.alert = window.confirm = window.prompt = window.print = nothing;
  window.open = window.close = nothing;
  history.back = history.forward = history.go = nothing;
  for (const level of ["debug", "error", "info", "log", "warn"]) console[level] = nothing;
})();
