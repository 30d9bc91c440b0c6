// What is damaged says so, can be deleted, and takes nothing else with it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, QUICK, region, scenario } from "./rig.js";

scenario("a damaged job, sweep, model or table is no dead end", async ({ daemon, page, visit }) => {
  const job = await daemon.train(QUICK);
  const sound = await daemon.train({ ...QUICK, name: "sound" });
  const { dataset } = job.config;
  const sweep = await daemon.call("/v1/sweeps", { job: { ...QUICK, dataset }, compare: ["sgd"] });
  await daemon.call(`/v1/sweeps/${sweep.id}?wait=true`);

  await daemon.kill();
  const sql = (text) =>
    String(execFileSync("sqlite3", [join(daemon.directory, "descentd.db"), text])).trim();
  sql(`UPDATE jobs SET config = x'00' WHERE id = '${job.id}'; UPDATE sweeps SET config = x'00'`);
  for (const file of [`model_file FROM jobs WHERE id = '${sound.id}'`, "table_file FROM datasets"])
    writeFileSync(join(daemon.directory, "files", sql(`SELECT ${file}`)), "damaged");
  await daemon.start();

  await visit(`/compare/${job.id},${sound.id}`);
  await region(page, "Jobs").getByText("failed").waitFor();
  await page.locator("nav").getByText("sound").click();
  await page.locator("main .note.bad").waitFor();

  for (const path of [`/jobs/${job.id}`, `/sweeps/${sweep.id}`, `/datasets/${dataset}`]) {
    await visit(path);
    await page.getByRole("heading", { name: "damaged" }).waitFor();
    await button(page, "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await page.getByText("Drop a file here").waitFor();
    assert.equal((await fetch(`${daemon.url}/v1${path}`)).status, 404);
  }
});
