// Requests to the daemon. Paths are relative, so the dashboard also works under a proxy's prefix.

const TOKEN_KEY = "ruld.token";

export class ApiError extends Error {
  /** @param {number} status 0 if no answer came. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let skewMs = 0;

/** The daemon's time, so that a wrong clock on this computer does not make data look fresh. */
export const now = () => Date.now() + skewMs;

export const token = () => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);

/** @param {string | null} secret @param {boolean} lasting Whether it outlives this tab. */
export function setToken(secret, lasting = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN_KEY);
  if (secret) (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, secret);
}

/** A path with its query, from which empty values are left out. @param {Query} query */
export function withQuery(/** @type {string} */ path, query) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return pairs.length ? `${path}?${pairs.join("&")}` : path;
}

/** @param {string} fleet @param {...(string | number)} parts */
export const fleetPath = (fleet, ...parts) =>
  ["v1/fleets", ...[fleet, ...parts].map(encodeURIComponent)].join("/");

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  // A browser would resolve these, and deleting the event ".." would delete its fleet.
  if (/^[^?]*\/\.\.?(?:[/?]|$)/.test(path))
    throw new ApiError(400, "A name made of dots cannot be put in a URL.");
  const headers = new Headers(options.headers);
  if (token()) headers.set("Authorization", `Bearer ${token()}`);
  const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "The daemon does not answer.");
  });
  const skew = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(skew) > 5000 ? skew : 0;
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The answer was HTTP ${response.status}.`);
}

/** @param {string} path @param {AbortSignal} signal */
export const get = async (path, signal) => (await send(path, { signal })).json();

/**
 * @param {string} method @param {string} path
 * @param {object} [body] A Blob goes as it is, and anything else as JSON.
 */
export async function call(method, path, body) {
  const response = await send(
    path,
    body instanceof Blob
      ? { method, body }
      : { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } },
  );
  const text = await response.text();
  return text ? JSON.parse(text) : undefined;
}

/** Saves an answer as a file. A plain link could not carry the token. */
export async function download(/** @type {string} */ path, /** @type {string} */ name) {
  const href = URL.createObjectURL(await (await send(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
