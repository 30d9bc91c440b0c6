// Every request of the page goes through here.
import { askForToken, currentToken } from "./token.js";
import { sleep } from "./timing.js";

/** Tells of "online", "offline", and "change" when a request has changed something. */
export const daemon = new EventTarget();

/** A refusal. The daemon's `detail` says what is wrong and what to do. */
export class Problem extends Error {
  /** @param {{status: number, detail: string, code?: string, field?: string}} problem */
  constructor({ status, detail, code, field }) {
    super(detail);
    this.status = status;
    this.code = code;
    this.field = field;
  }
}

/**
 * Relative to the page, so that it works under a proxy's prefix.
 * @param {Call} call
 */
export function address({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
  return url.href;
}

/** @param {Call} call */
function body({ json, text, file }) {
  if (!file) return json === undefined ? text : JSON.stringify(json);
  const form = new FormData();
  form.set("data", file);
  return form;
}

/** @param {Response} response */
async function problemOf(response) {
  const { status, statusText } = response;
  const problem = await response.json().catch(() => ({}));
  return new Problem({ status, detail: `The server answered ${status} ${statusText}`, ...problem });
}

/**
 * Asks for the token when the daemon wants one. A GET waits for a daemon that is away or full; any
 * other call fails, as it may not be safe to repeat.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function request(call, signal) {
  for (;;) {
    const token = currentToken();
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    if (call.json !== undefined) headers.set("Content-Type", "application/json");
    const options = { method: call.method, headers, body: body(call), signal };
    const response = await fetch(address(call), { ...options, cache: "no-store" }).catch(
      () => null,
    );
    signal?.throwIfAborted();

    const away = !response || [502, 503, 504].includes(response.status);
    daemon.dispatchEvent(new Event(away ? "offline" : "online"));
    if ((away || response.status === 429) && !call.method) await sleep(1000, signal);
    else if (!response) throw new Error("The daemon did not answer. Is it running?");
    else if (response.status === 401) await askForToken(token);
    else if (response.ok) return response;
    else throw await problemOf(response);
  }
}

/**
 * @param {Call} call
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} the answer's JSON, if it has any
 */
export async function send(call, signal) {
  const response = await request(call, signal);
  if (call.saveAs) return save(await response.blob(), call.saveAs);
  if (call.method) daemon.dispatchEvent(new Event("change"));
  return response.status === 204 ? null : response.json();
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {Call["query"]} [query]
 */
export const get = (path, signal, query) => send({ path, query }, signal);

/**
 * Null for what has been deleted.
 * @param {string} path
 * @param {AbortSignal} signal
 */
export function find(path, signal) {
  return get(path, signal).catch((error) => {
    if (error.status === 404) return null;
    throw error;
  });
}

/**
 * A model outlives its dataset.
 * @type {(id: string, signal: AbortSignal) => Promise<Dataset | null>}
 */
export const findDataset = (id, signal) => find(`v1/datasets/${id}`, signal);

/** @param {{status: Status}} run a job or a sweep */
export const hasEnded = ({ status }) => ["succeeded", "failed", "cancelled"].includes(status);

/**
 * A plain link could not carry the token.
 * @param {Blob} blob
 * @param {string} name
 */
function save(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
