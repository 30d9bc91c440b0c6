// A test gets a daemon and a browser profile of its own. All share one Chromium.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const PENGUINS = readFileSync("tests/data/penguins.csv", "utf8");
export const TOKEN = "a-token-for-these-tests";
export const QUICK = { target: "species", optimizer: "adam", epochs: 30 };
/** It is still running whenever a test looks. */
export const ENDLESS = { ...QUICK, model: { hidden: [256, 256] }, batch_size: 4, epochs: 900_000 };

const PATIENCE_MS = 20_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

class Daemon {
  directory = mkdtempSync(join(tmpdir(), "descentd-browser-"));
  address = "127.0.0.1:0";

  /** A later start has the same port and directory. */
  async start(flags = this.flags) {
    this.flags = flags;
    const all = [
      "--listen",
      this.address,
      "--data-dir",
      this.directory,
      "--threads",
      "1",
      ...flags,
    ];
    this.process = spawn(process.env.DESCENTD_BINARY, all, { stdio: ["ignore", "pipe", "ignore"] });
    this.exited = once(this.process, "exit");
    const [line] = await Promise.race([once(this.process.stdout, "data"), this.exited]);
    this.address = /http:\/\/(\S+)/.exec(line)?.[1] ?? assert.fail(`descentd exited with ${line}`);
    this.url = `http://${this.address}`;
  }

  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async fetch(path, body, method = body === undefined ? "GET" : "POST") {
    const response = await fetch(this.url + path, {
      method,
      headers: { Authorization: `Bearer ${TOKEN}`, Connection: "close" },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    if (!response.ok) assert.fail(await response.text());
    return response;
  }

  call = async (...request) => (await this.fetch(...request)).json();
  upload = async (table = PENGUINS, query = "name=penguins.csv") =>
    (await this.call(`/v1/datasets?${query}`, table)).id;
  submit = async (fields) =>
    (await this.call("/v1/jobs", { dataset: await this.upload(), ...fields })).id;
  train = async (fields) => this.call(`/v1/jobs/${await this.submit(fields)}?wait=true`);

  async epochs(job) {
    const text = await (await this.fetch(`/v1/jobs/${job}/events?types=epoch&follow=false`)).text();
    return text
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
}

/** It also fails on an error in the page, a breach of the policy, or a request to anywhere else. */
export function scenario(name, run, { flags = [], ...profile } = {}) {
  test(name, async () => {
    const daemon = new Daemon();
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      ...profile,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        faults.push(message.text());
    });
    context.on("request", (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) faults.push(request.url());
    });
    try {
      await daemon.start(flags);
      const page = await context.newPage();
      await run({ daemon, page, visit: (path = "/") => page.goto(`${daemon.url}/#${path}`) });
    } finally {
      await context.close();
      await daemon.kill();
      rmSync(daemon.directory, { recursive: true });
      assert.deepEqual(faults, []);
    }
  });
}

/** Repeats `check` until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Holds back the page's requests to `pattern`, until the function that it gives is called. */
export async function holdBack(page, pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(pattern, (route) => released.then(() => route.continue()));
  return release;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const hasStatus = (page, status) =>
  page.locator(".facts").getByText(status, { exact: true }).waitFor();

/** What a chart shows within its axes: the points of each series, by its label. */
export function drawn(page, name) {
  return page.getByRole("img", { name, exact: true }).evaluate((canvas) => {
    const {
      data: { datasets },
      scales,
    } = Chart.getChart(canvas);
    const isInView = (point) =>
      ["x", "y"].every(
        (axis) => point[axis] >= scales[axis].min && point[axis] <= scales[axis].max,
      );
    const points = ({ data }) => data.filter(isInView).map(({ x, y }) => ({ x, y }));
    return Object.fromEntries(datasets.toReversed().map((each) => [each.label, points(each)]));
  });
}

export const curveOf = (epochs, y, x = "epoch") =>
  epochs.map((event) => ({ x: event[x], y: event[y] }));
