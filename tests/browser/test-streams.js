// Curves that are live, many, interrupted or long.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Curve, MOST_EVENTS } from "../../server/dashboard/curve.js";
import { button, curveOf, drawn, ENDLESS, eventually, hasStatus, QUICK, scenario } from "./rig.js";

const LOSSES = "Training and validation loss";
const trainingLoss = async (page) => (await drawn(page, LOSSES))["Training loss"];

async function awaitGrowth(page) {
  const before = (await trainingLoss(page)).at(-1)?.x ?? 0;
  await eventually(async () => assert.ok((await trainingLoss(page)).at(-1).x > before));
}

/** The event streams that the page has open. */
function watchStreams(page) {
  const open = new Set();
  page.on("request", (request) => request.url().includes("/events") && open.add(request));
  for (const end of ["requestfinished", "requestfailed"])
    page.on(end, (request) => open.delete(request));
  return open;
}

scenario(
  "a running job shows its progress, and can be paused, resumed and cancelled",
  async ({ daemon, page, visit }) => {
    const job = await daemon.submit({ ...ENDLESS, epochs: 200_000, log_every: 20 });
    await visit(`/jobs/${job}`);
    await page
      .locator(".progress")
      .getByText(/ left$/)
      .waitFor();
    await awaitGrowth(page);
    assert.equal((await drawn(page, "Loss of each logged batch"))["Training loss"][0].x, 20);
    for (const [name, status] of Object.entries({
      Pause: "paused",
      Resume: "running",
      Cancel: "cancelled",
    })) {
      await button(page, name).click();
      await hasStatus(page, status);
      assert.equal((await daemon.call(`/v1/jobs/${job}`)).status, status);
    }
    await button(page, "Predict").waitFor();
  },
);

scenario(
  "a curve can be smoothed, and drawn on a log scale and against seconds",
  async ({ daemon, page, visit }) => {
    const { id } = await daemon.train(QUICK);
    const epochs = await daemon.epochs(id);
    await visit(`/jobs/${id}`);
    await page.getByLabel("Seconds").check();
    await eventually(async () =>
      assert.deepEqual(await trainingLoss(page), curveOf(epochs, "loss", "seconds")),
    );
    await page.getByLabel("Smoothing").fill("0.5");
    await page.getByLabel("Log scale").check();
    await eventually(async () => {
      const [first, second] = await trainingLoss(page);
      assert.equal(first.y, epochs[0].loss);
      assert.equal(second.y, (epochs[0].loss / 2 + epochs[1].loss) / 1.5);
      assert.equal(
        await page
          .getByRole("img", { name: LOSSES })
          .evaluate((canvas) => Chart.getChart(canvas).scales.y.type),
        "logarithmic",
      );
    });
  },
);

scenario(
  "seven running jobs share one connection, and an eighth can be submitted",
  async ({ daemon, page, visit }) => {
    const names = Array.from("abcdefg", (letter) => `job ${letter}`);
    const jobs = [];
    for (const name of names) jobs.push(await daemon.submit({ ...ENDLESS, name }));
    const streams = watchStreams(page);
    await visit(`/jobs/${jobs[0]}`);
    for (const name of names) await page.getByLabel(`Overlay ${name}`).check();
    await page.getByRole("link", { name: "Overlay 7 jobs" }).click();
    await eventually(async () => {
      const curves = await drawn(page, "Curves");
      for (const name of names) assert.ok(curves[name].length > 1);
    });
    assert.equal(streams.size, 1);

    const eighth = { ...QUICK, dataset: await daemon.upload() };
    const post = async (job) =>
      (await fetch("v1/jobs", { method: "POST", body: JSON.stringify(job) })).status;
    assert.equal(await page.evaluate(post, eighth), 202);
    await button(page, "job c").click();
    await eventually(async () => assert.ok(!("job c" in (await drawn(page, "Curves")))));
    await page.getByRole("link", { name: "New dataset" }).click();
    await eventually(() => assert.equal(streams.size, 0));
  },
);

scenario(
  "after the daemon is killed and started, the curve goes on with no gap and no repeat",
  async ({ daemon, page, visit }) => {
    // Slow enough for every epoch to be drawn.
    const job = await daemon.submit({ ...ENDLESS, model: { hidden: [512, 512] }, batch_size: 1 });
    await visit(`/jobs/${job}`);
    await awaitGrowth(page);
    await daemon.kill();
    await page.getByText("Reconnecting").waitFor();
    await daemon.start();
    await page.getByText("Reconnecting").waitFor({ state: "detached" });
    await awaitGrowth(page);
    await button(page, "Cancel").click();
    await hasStatus(page, "cancelled");
    const epochs = await daemon.epochs(job);
    await eventually(async () =>
      assert.deepEqual(await trainingLoss(page), curveOf(epochs, "loss")),
    );
  },
);

scenario(
  "100,000 epochs are drawn with few points, which keep the ends and the extremes",
  async ({ daemon, page, visit }) => {
    const rows = Array.from({ length: 12 }, (_, i) => `${(i * 7) % 5},${i % 3},${i * 1.5}\n`);
    const dataset = await daemon.upload(`a,b,y\n${rows.join("")}`, "");
    const noisy = { model: "linear", optimizer: { name: "sgd", lr: 0.1 }, batch_size: 4 };
    const { id } = await daemon.train({ dataset, target: "y", ...noisy, epochs: 100_000 });
    await visit(`/jobs/${id}`);
    const all = (await daemon.epochs(id)).map(({ loss }) => loss);
    await eventually(async () => assert.equal((await trainingLoss(page)).at(-1).x, 100_000));
    const points = await trainingLoss(page);
    assert.ok(points.length > 1000 && points.length < 1300, `${points.length} points`);
    assert.equal(points[0].x, 1);
    assert.ok(points.every(({ x, y }) => y === all[x - 1]));
    for (const extreme of [Math.min, Math.max])
      assert.equal(
        extreme(...points.map(({ y }) => y)),
        all.reduce((a, b) => extreme(a, b)),
      );
  },
);

test("a curve without end takes bounded memory, and keeps its first and latest event", () => {
  const curve = new Curve();
  const last = 4 * MOST_EVENTS + 7;
  for (let epoch = 1; epoch <= last; epoch++) curve.add({ epoch, loss: 1 / epoch });
  assert.ok(curve.columns.get("loss").length <= MOST_EVENTS + 1);
  const points = curve.points("epoch", "loss");
  assert.deepEqual([points[0].x, points.at(-1).x], [1, last]);
  assert.ok(points.every(({ x, y }, i) => y === 1 / x && x > (points[i - 1]?.x ?? 0)));
});

scenario(
  "an overlay tells jobs of one name apart, and does without one that was deleted",
  async ({ daemon, page, visit }) => {
    const jobs = [];
    for (const seed of [1, 2, 3]) jobs.push((await daemon.train({ ...QUICK, seed })).id);
    await daemon.fetch(`/v1/jobs/${jobs[0]}`, undefined, "DELETE");
    await visit(`/compare/${jobs}`);
    await page.getByText("Left out: 1 job").waitFor();
    await button(page, "1. species · adam").click();
    const expected = { "2. species · adam": curveOf(await daemon.epochs(jobs[2]), "val_loss") };
    await eventually(async () => assert.deepEqual(await drawn(page, "Curves"), expected));
  },
);

scenario(
  "a hidden tab lets go of its stream, and catches up when it comes back",
  async ({ daemon, page, visit }) => {
    // A driven browser never hides a tab, so this does what hiding does: no frames, and an event.
    await page.addInitScript(() => {
      const requestFrame = requestAnimationFrame;
      let waiting = null;
      window.requestAnimationFrame = (callback) =>
        waiting ? waiting.push(callback) : requestFrame(callback);
      window.setHidden = (isHidden) => {
        const due = waiting ?? [];
        waiting = isHidden ? [] : null;
        document.dispatchEvent(new Event("visibilitychange"));
        for (const callback of due) requestFrame(callback);
      };
    });
    const job = await daemon.submit({ ...ENDLESS, model: { hidden: [512, 512] }, batch_size: 1 });
    const streams = watchStreams(page);
    await visit(`/jobs/${job}`);
    await awaitGrowth(page);
    await page.evaluate(() => window.setHidden(true));
    await eventually(() => assert.equal(streams.size, 0));
    const seen = (await daemon.epochs(job)).length;
    await eventually(async () => assert.ok((await daemon.epochs(job)).length > seen));
    await daemon.fetch(`/v1/jobs/${job}/cancel`, "");
    await page.evaluate(() => window.setHidden(false));
    await hasStatus(page, "cancelled");
    const epochs = await daemon.epochs(job);
    await eventually(async () =>
      assert.deepEqual(await trainingLoss(page), curveOf(epochs, "loss")),
    );
  },
);
