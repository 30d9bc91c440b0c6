// The lists beside every view. They are polled, so that the page's one stream carries only the
// jobs that it draws, however busy the daemon is.
import { daemon, get, hasEnded } from "./api.js";
import { byId, h, icon, update } from "./dom.js";
import { ago, count, datasetName, headline, jobName, sweepName } from "./format.js";
import { pickBox } from "./picks.js";
import { toggleTheme } from "./theme.js";
import { throttle } from "./timing.js";
import { currentToken, forgetToken } from "./token.js";

const PAGE = 25;
const MOST = 1000;
const POLL_MS = 1500;
// Datasets seldom change behind the page's back, and a wide one is a long answer.
const DATASET_POLL_MS = 15_000;

/**
 * @param {{href: string, mark: Child, name: string, detail: string, pick?: Child}} item
 */
function entry({ href, mark, name, detail, pick }) {
  const current = location.hash.split("?")[0] === href ? "page" : null;
  const text = h("span", "clip", h("b", "", name), h("small", "", detail));
  return h("li", "", h("a", { href, "aria-current": current, "data-key": href }, mark, text), pick);
}

/** @param {{status: Status}} run */
const dot = ({ status }) => h("i", `dot ${status}`);

/**
 * @param {Job | Sweep} run
 * @param {Metrics | null} metrics
 */
function summary(run, metrics) {
  if (!run.created_at) return "damaged";
  if (!hasEnded(run)) return `${run.status} · ${Math.floor(run.progress.fraction * 100)}%`;
  return `${run.status === "succeeded" ? headline(metrics) : run.status} · ${ago(run.created_at)}`;
}

/** @param {Job | Sweep} run */
function runEntry(run) {
  const mark = dot(run);
  if ("leaderboard" in run) {
    const detail = summary(run, run.leaderboard[0]?.metrics);
    return entry({ href: `#/sweeps/${run.id}`, mark, name: sweepName(run), detail });
  }
  const name = jobName(run);
  const detail = summary(run, run.metrics);
  return entry({ href: `#/jobs/${run.id}`, mark, name, detail, pick: pickBox(run.id, name) });
}

/** @param {Dataset} dataset */
function datasetEntry(dataset) {
  const options = Object.keys(dataset.options).length;
  const detail = count(dataset.rows, "row") + (options ? ` · ${count(options, "correction")}` : "");
  const href = `#/datasets/${dataset.id}`;
  return entry({ href, mark: icon("table"), name: datasetName(dataset), detail });
}

/**
 * A list that loads itself, again after `period` and whenever the page changes something.
 * @param {string} title
 * @param {number} period in milliseconds
 * @param {(limit: number) => Promise<{entries: Child[], hasMore?: boolean} | null>} load
 * @param {string} ifEmpty
 */
function list(title, period, load, ifEmpty) {
  let limit = PAGE;
  const items = h("ul");
  const section = h("section", { hidden: true }, h("h2", "", title), items);
  const refresh = throttle(async () => {
    const page = await load(limit).catch((error) => ({
      entries: [h("li", "muted", error.message)],
      hasMore: false,
    }));
    section.hidden = !page;
    if (!page) return clearInterval(timer);
    const onclick = () => {
      limit = Math.min(limit * 2, MOST);
      refresh();
    };
    const more = h("button", { class: "plain", "data-key": "more", onclick }, "Show more");
    update(
      items,
      ...page.entries,
      !page.entries.length && h("li", "muted", ifEmpty),
      page.hasMore && limit < MOST && h("li", "", more),
    );
  }, 150);
  const timer = setInterval(refresh, period);
  daemon.addEventListener("change", refresh);
  addEventListener("hashchange", refresh);
  refresh();
  return section;
}

/** @param {number} limit */
async function loadRuns(limit) {
  const [jobs, sweeps] = await Promise.all([
    get("v1/jobs", undefined, { limit, sweep: "none" }),
    get("v1/sweeps", undefined, { limit }),
  ]);
  /** @type {(Job | Sweep)[]} */
  const runs = [...jobs.data, ...sweeps.data];
  runs.sort((a, b) => (b.created_at ?? "").localeCompare(a.created_at ?? ""));
  const hasMore = runs.length > limit || Boolean(jobs.next ?? sweeps.next);
  return { entries: runs.slice(0, limit).map(runEntry), hasMore };
}

/** @param {number} limit */
async function loadDatasets(limit) {
  const { data, next } = await get("v1/datasets", undefined, { limit });
  return { entries: data.map(datasetEntry), hasMore: Boolean(next) };
}

async function loadWorkers() {
  /** @type {Workers} */
  const { data, nats, waiting } = await get("v1/workers");
  if (nats === "off") return null;
  const isUp = nats === "connected";
  const mark = dot({ status: !isUp ? "failed" : data.length ? "succeeded" : "queued" });
  const detail = isUp ? `${count(waiting, "job")} waiting` : "The broker is not answering";
  return {
    entries: [entry({ href: "#/workers", mark, name: count(data.length, "worker"), detail })],
  };
}

function footer() {
  const onclick = () => {
    forgetToken();
    location.reload();
  };
  const signOut = h("button", { class: "plain", hidden: true, onclick }, "Sign out");
  daemon.addEventListener("online", () => (signOut.hidden = !currentToken()));
  return h(
    "footer",
    "spread",
    h("button", { class: "plain", onclick: toggleTheme }, icon("theme"), "Light or dark"),
    signOut,
  );
}

export function startSidebar() {
  const setOpen = (/** @type {boolean} */ open) => (menu.ariaExpanded = String(open));
  const onclick = () => setOpen(menu.ariaExpanded !== "true");
  const menu = h(
    "button",
    { id: "menu", class: "button", "aria-controls": "sidebar", onclick },
    icon("menu"),
    "Menu",
  );
  setOpen(false);
  byId("bar").append(menu);
  byId("app").addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")) setOpen(false);
  });
  byId("sidebar").append(
    h("a", { class: "button", href: "#/" }, icon("plus"), "New dataset"),
    h(
      "div",
      "lists",
      list("Cluster", POLL_MS, loadWorkers, ""),
      list("Runs", POLL_MS, loadRuns, "Jobs and sweeps will appear here."),
      list("Datasets", DATASET_POLL_MS, loadDatasets, "None yet."),
    ),
    footer(),
  );
}
