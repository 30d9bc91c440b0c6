// The machines that take jobs from this daemon.
import { get } from "./api.js";
import { h, update } from "./dom.js";
import { count, number } from "./format.js";
import { throttle } from "./timing.js";
import { card, emptyPage, note, pageHead, table } from "./widgets.js";

/**
 * @param {string} _
 * @param {AbortSignal} signal
 */
export async function workersView(_, signal) {
  /** @type {Workers} */
  const first = await get("v1/workers", signal);
  if (first.nats === "off")
    return emptyPage(
      "No workers",
      "This daemon trains every job itself. Start it with --nats to hand jobs to other machines.",
    );
  const line = h("p", "facts");
  const notes = h("div", "notes");
  const list = table("Workers");

  /** @param {Workers} workers */
  function show({ data, nats, waiting }) {
    const threads = data.reduce((sum, worker) => sum + worker.threads, 0);
    update(
      line,
      h("span", "", count(threads, "thread")),
      h("span", "", `${count(waiting, "job")} waiting`),
    );
    update(
      notes,
      nats !== "connected" &&
        note("The daemon cannot reach its NATS server, and keeps trying.", "bad"),
      !data.length &&
        note("No worker has joined. Run `descentd worker` with this daemon's --nats address."),
    );
    const links = (/** @type {string[]} */ jobs) =>
      jobs.map((id) => h("a", { href: `#/jobs/${id}`, "data-key": id }, id));
    list.show(
      ["Worker", "Host", "Kernels", { number: "Threads" }, "Jobs"],
      data.map(({ id, host, kernels, threads, jobs }) => [
        h("b", "", id),
        host,
        kernels,
        number(threads),
        jobs.length ? h("span", "row", ...links(jobs)) : h("span", "muted", "idle"),
      ]),
    );
  }

  show(first);
  const timer = setInterval(
    throttle(() => get("v1/workers", signal).then(show), 0, signal),
    1000,
  );
  signal.addEventListener("abort", () => clearInterval(timer));
  return h(
    "div",
    "stack",
    pageHead("Workers", line),
    notes,
    card({ title: "Connected now" }, list.element),
  );
}
