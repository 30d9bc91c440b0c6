// The page's one event stream. It uses fetch, which unlike EventSource can send the token.
import { Problem, request } from "./api.js";
import { nextFrame, sleep } from "./timing.js";

// The daemon breaks a silence after 15 seconds, so a longer one is a dead connection.
const SILENCE_MS = 40_000;

/**
 * Gives `onEvent` each event once and in order, from the first to the last, across any number of
 * lost connections. A hidden tab lets go of its connection: a browser has only six for a host.
 * @param {Call["query"]} query `jobs` or `sweep`, and other options of /v1/events
 * @param {(event: JobEvent) => void} onEvent
 * @param {AbortSignal} signal
 */
export async function follow(query, onEvent, signal) {
  let after = 0;
  for (;;) {
    await nextFrame();
    const connection = new AbortController();
    const drop = () => connection.abort();
    const open = AbortSignal.any([signal, connection.signal]);
    document.addEventListener("visibilitychange", drop, { signal: open });
    let watchdog = 0;
    try {
      const response = await request({ path: "v1/events", query: { ...query, after } }, open);
      if (response.status === 204 || !response.body) return;
      watchdog = setTimeout(drop, SILENCE_MS);
      for await (const lines of linesOf(response.body)) {
        clearTimeout(watchdog);
        watchdog = setTimeout(drop, SILENCE_MS);
        for (const line of lines) {
          const event = JSON.parse(line);
          after = event.seq ?? after;
          onEvent(event);
        }
      }
      return;
    } catch (error) {
      if (error instanceof Problem && error.status < 429) throw error;
    } finally {
      clearTimeout(watchdog);
      drop();
    }
    await sleep(500, signal);
  }
}

/**
 * Whole lines, as they arrive. It throws if the stream is cut short.
 * @param {ReadableStream<BufferSource>} body
 */
async function* linesOf(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let rested = performance.now();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines;
    // A long replay is always ready to be read, and would leave the browser no time to draw.
    if (performance.now() - rested > 30) {
      await sleep(0);
      rested = performance.now();
    }
  }
}
