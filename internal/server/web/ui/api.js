const REFRESH_MS = 5000;
const TIMEOUT_MS = 20000;

// Built on the origin, because fetch refuses an address with a password in it.
const root = location.origin + new URL('..', import.meta.url).pathname;

// address returns the URL of one of alertgate's own paths. Empty parameters are left out.
export function address(path, parameters = {}) {
  const url = new URL(root + path);
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value) url.searchParams.append(name, value);
  }
  return url.href;
}

export const incidentPath = (fingerprint) => `incidents/${encodeURIComponent(fingerprint).replace('%3A', ':')}`;

// call throws an Error with the server's words, and with its status if it answered.
export async function call(method, path, { query, body } = {}) {
  const response = await fetch(address(`api/v1/${path}`, query), {
    method,
    body: body && JSON.stringify(body),
    cache: 'no-store',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 204) return null;
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({})); // a proxy's error is not JSON
  throw Object.assign(new Error(error ?? `HTTP ${response.status}`), { status: error && response.status });
}

// repeat runs task now, and again every few seconds while the page is in view.
export async function repeat(task) {
  for (;;) {
    await task();
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
  }
}
