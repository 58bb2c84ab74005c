// Tracks the page's timers. Runs before its scripts, which can undo it, so it is not a defence.
(() => {
  const SHORT_DELAY = 1500; // milliseconds; a timer that is set for longer is not waited for

  const { setTimeout: after, setInterval: every, clearTimeout: clear } = window;
  const pending = new Set();

  window.setTimeout = (callback, delay, ...rest) => {
    const id = after(callback, delay, ...rest);
    if (!(delay > SHORT_DELAY)) {
      pending.add(id);
      after(() => pending.delete(id), delay);
    }
    return id;
  };
  window.setInterval = (callback, delay, ...rest) => {
    const id = every(callback, delay, ...rest);
    if (!(delay > SHORT_DELAY)) pending.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    pending.delete(id);
    clear(id);
  };

  // observer.js shares no variables with the page, so it asks about pending timers by an event.
  addEventListener("dcrawl:idle", (event) => pending.size && event.preventDefault());

  // Disable calls that would lose the DOM, or cost a round trip to the driver each.
  const nothing = () => null;
  window.alert = window.confirm = window.prompt = window.print = nothing;
  window.open = window.close = nothing;
  history.back = history.forward = history.go = nothing;
  for (const level of ["debug", "error", "info", "log", "warn"]) console[level] = nothing;
})();
