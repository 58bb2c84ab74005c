// Talking to the server. Paths are relative, so that a proxy may put the dashboard under a prefix.

const POLL_MS = 1000;
const TIMEOUT_MS = 20_000;

export const FOR_LONG_LISTS = "give a long list of seeds to `dcrawl submit -i` or `dcrawl add -i`";

export class ApiError extends Error {
  constructor(status, { error, field, warnings = [] }) {
    super(error);
    this.status = status; // 0 if no answer came
    this.field = field;
    this.warnings = warnings;
  }
}

export const crawlPath = (name) => `api/crawls/${encodeURIComponent(name)}`;

export const get = (path, query = {}, signal = undefined) =>
  request(`${path}?${new URLSearchParams(query)}`, { signal });

export const send = (method, path, body, headers = {}) =>
  request(path, {
    method,
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
  });

async function request(url, settings) {
  const response = await fetch(url, settings).catch(() => {
    throw new ApiError(0, { error: "the server does not answer" });
  });
  if (response.status === 401) location.reload(); // which shows the sign-in
  if (response.status === 204) return null;
  if (response.status === 413) {
    const error = `the form is too large for the server or its proxy: ${FOR_LONG_LISTS}`;
    throw new ApiError(413, { error });
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  // An answer that is not ours comes from a proxy.
  throw new ApiError(body?.error ? response.status : 0, {
    error: `the server does not answer (HTTP ${response.status})`,
    ...body,
  });
}

/** Calls `refresh(signal)` each second, never twice at once, and not while the tab is hidden. */
export async function poll(refresh, onOutcome, stop) {
  while (!stop.aborted) {
    if (!document.hidden) {
      const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
      const error = await refresh(signal).then(() => null, (reason) => reason);
      if (!stop.aborted) onOutcome(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
