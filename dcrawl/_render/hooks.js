// Runs among the page's own scripts, before them. Nothing here is a defence: a page can undo it.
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

  // The observer shares no variables with this world, so it asks by an event.
  addEventListener("dcrawl:idle", (event) => pending.size && event.preventDefault());

  // These would lose the DOM, or cost a trip to the driver for each call.
  const nothing = () => null;
  window.alert = window.confirm = window.prompt = window.print = nothing;
  window.open = window.close = nothing;
  history.back = history.forward = history.go = nothing;
  for (const level of ["debug", "error", "info", "log", "warn"]) console[level] = nothing;
})();
