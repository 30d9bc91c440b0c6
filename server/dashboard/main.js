// Shows the view that the address names. A view is a function from an id to an element, and its
// signal stops all that it has started when the visitor moves on.
import { deleteAction, toast } from "./actions.js";
import { daemon, Problem } from "./api.js";
import { byId, h } from "./dom.js";
import { startSidebar } from "./sidebar.js";
import { compareView } from "./view-compare.js";
import { datasetView } from "./view-dataset.js";
import { homeView, watchForDrops } from "./view-home.js";
import { jobView } from "./view-job.js";
import { sweepView } from "./view-sweep.js";
import { workersView } from "./view-workers.js";
import { emptyPage } from "./widgets.js";

/** @type {[RegExp, (id: string, signal: AbortSignal) => Promise<HTMLElement>][]} */
const ROUTES = [
  [/^\/?$/, homeView],
  [/^\/datasets\/(\w+)$/, datasetView],
  [/^\/jobs\/(\w[\w.-]*)$/, jobView],
  [/^\/compare\/([\w,-]+)$/, compareView],
  [/^\/sweeps\/(\w+)$/, sweepView],
  [/^\/workers$/, workersView],
];

let visit = new AbortController();

/** @param {AbortSignal} signal */
async function build(signal) {
  const [path] = location.hash.slice(1).split("?");
  for (const [pattern, view] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return view(match[1], signal);
  }
  throw new Problem({ status: 404, detail: "The dashboard has no such page." });
}

/** @param {Error} error */
function errorPage(error) {
  if (error instanceof Problem && error.status === 404) {
    const home = h("a", { class: "button", href: "#/" }, "Back to the start");
    return emptyPage("Not found", "The link is wrong, or what it led to has been deleted.", home);
  }
  const stored = /^#\/((?:datasets|sweeps)\/\w+)/.exec(location.hash)?.[1];
  if (error instanceof Problem && error.code === "damaged" && stored) {
    const remove = deleteAction(`v1/${stored}`, "Only a backup can bring it back.");
    return emptyPage("Its stored data is damaged", error.message, remove);
  }
  const retry = h("button", { class: "button", onclick: navigate }, "Try again");
  return emptyPage("This page could not be loaded", error.message, retry);
}

const focusHeading = () => byId("view").querySelector("h1")?.focus({ preventScroll: true });

/** @param {Event} [event] absent for the first page */
async function navigate(event) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const main = byId("view");
  main.replaceChildren(h("p", "loading muted", "Loading…"));
  const page = await build(signal).catch(errorPage);
  if (signal.aborted) return;
  main.replaceChildren(page);
  document.title = `${page.querySelector("h1")?.textContent} · descentd`;
  scrollTo(0, 0);
  if (event) focusHeading();
}

const offline = h("p", "toast warn", "The daemon is not answering. Reconnecting…");
daemon.addEventListener("offline", () => offline.isConnected || byId("messages").append(offline));
daemon.addEventListener("online", () => offline.remove());

addEventListener("unhandledrejection", (event) => {
  if (event.reason.name !== "AbortError") toast(event.reason.message, "bad");
  if (event.reason.name === "AbortError" || event.reason instanceof Problem) event.preventDefault();
});
addEventListener("hashchange", navigate);
byId("skip").addEventListener("click", focusHeading);
watchForDrops();
startSidebar();
navigate();
