// Races and sweeps.
import assert from "node:assert/strict";
import { button, curveOf, drawn, ENDLESS, eventually, hasStatus, region, scenario } from "./rig.js";

async function start(name, { daemon, page, visit }) {
  await visit(`/datasets/${await daemon.upload()}?target=species`);
  await page.getByLabel("Custom").check();
  await page.locator("[name=epochs]").fill("9");
  await button(page, name).click();
  await hasStatus(page, "succeeded");
  return daemon.call(`/v1/sweeps/${page.url().split("/").pop()}`);
}

scenario("one button races every optimizer, against epochs or seconds", async (rig) => {
  const { daemon, page } = rig;
  const { leaderboard } = await start("Race the optimizers", rig);
  const names = leaderboard.map(({ params }) => params["optimizer.name"]);
  assert.deepEqual(
    names.toSorted(),
    (await daemon.call("/v1/optimizers")).data.map(({ name }) => name).sort(),
  );
  assert.deepEqual(await region(page, "Leaderboard").getByRole("link").allTextContents(), names);

  const best = await eventually(async () => {
    const ends = Object.entries(await drawn(page, "Race")).map(([name, points]) => [
      name,
      points.at(-1),
    ]);
    assert.ok(ends.every(([, { x }]) => x === 9));
    return Object.fromEntries(ends);
  });
  assert.deepEqual(
    names.map((name) => best[name].y),
    leaderboard.map(({ val_loss }) => val_loss),
  );

  await page.getByLabel("Vertical axis").selectOption("Validation loss");
  const epochs = await Promise.all(leaderboard.map(({ job }) => daemon.epochs(job)));
  for (const [choice, x] of Object.entries({ Epochs: "epoch", Seconds: "seconds" })) {
    await page.getByLabel(choice, { exact: true }).check();
    const expected = Object.fromEntries(
      names.map((name, i) => [name, curveOf(epochs[i], "val_loss", x)]),
    );
    await eventually(async () => assert.deepEqual(await drawn(page, "Race"), expected));
  }
  // The sweep stands for its trials.
  await eventually(async () =>
    assert.equal(await page.locator("nav [href^='#/sweeps']").count(), 1),
  );
  assert.equal(await page.locator("nav [href^='#/jobs']").count(), 0);
});

scenario(
  "a sweep plots its loss against each parameter, and leads to its best model",
  async (rig) => {
    const { page } = rig;
    const { space, history, leaderboard, best } = await start("Tune the settings", rig);
    assert.equal(Object.keys(space).length, 3);
    for (const path of Object.keys(space)) {
      const { Best, Trial, Pruned } = await drawn(page, `Validation loss against ${path}`);
      assert.deepEqual(Best, [{ x: leaderboard[0].params[path], y: leaderboard[0].val_loss }]);
      assert.equal(Pruned.length, history.filter(({ reason }) => reason === "pruned").length);
      assert.equal(1 + Trial.length + Pruned.length, history.length);
    }
    await button(page, "Show every trial").click();
    assert.equal(await region(page, "Leaderboard").getByRole("link").count(), history.length);
    await page.getByRole("link", { name: "Use the best model" }).click();
    await button(page, "Predict").waitFor();
    assert.ok(page.url().endsWith(best));
  },
);

scenario("a running sweep can be cancelled", async ({ daemon, page, visit }) => {
  const job = { ...ENDLESS, dataset: await daemon.upload() };
  const { id } = await daemon.call("/v1/sweeps", {
    job,
    space: { "model.activation": ["relu", "tanh"] },
    search: "grid",
  });
  await visit(`/sweeps/${id}`);
  await eventually(async () => assert.ok((await drawn(page, "Leading trials"))["Trial 0"].length));
  await button(page, "Cancel").click();
  await hasStatus(page, "cancelled");
});

scenario(
  "with automatic settings, a race and a tuning need only the target",
  async ({ daemon, page, visit }) => {
    for (const name of ["Race the optimizers", "Tune the settings"]) {
      await visit(`/datasets/${await daemon.upload()}?target=species`);
      await button(page, name).click();
      await region(page, "Leaderboard").getByRole("link").first().waitFor();
    }
  },
);
