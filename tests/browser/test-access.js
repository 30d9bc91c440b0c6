// Tokens, tickets, and pages of other origins.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { button, ENDLESS, hasStatus, QUICK, scenario, TOKEN } from "./rig.js";

const withToken = { flags: ["--token", TOKEN] };

scenario(
  "the token is asked for once, and stays out of addresses and commands",
  async ({ daemon, page, visit }) => {
    const { id } = await daemon.train(QUICK);
    const addresses = [];
    page.on("request", (request) => addresses.push(request.url()));
    await visit(`/jobs/${id}`);
    const enter = async (token) => {
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
    };
    await enter("a-wrong-token");
    await page.getByText("That token is wrong").waitFor();
    await enter(TOKEN);
    await hasStatus(page, "succeeded");
    await page.reload();

    await button(page, "Predict with curl").click();
    const command = await page.getByRole("dialog").locator("pre").textContent();
    const answer = execFileSync("bash", ["-c", command], {
      env: { PATH: process.env.PATH, TOKEN },
      stdio: "pipe",
    });
    assert.equal(JSON.parse(answer).predictions.length, 1);
    await button(page, "Copy").click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), command);
    assert.deepEqual(
      [command, ...addresses].filter((text) => text.includes(TOKEN)),
      [],
    );
    assert.equal(await page.evaluate(() => localStorage.length), 0);

    await button(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
  },
  { ...withToken, permissions: ["clipboard-read"] },
);

scenario(
  "the documented example, on another origin, streams with a ticket",
  async ({ daemon, page }) => {
    const [, example] = /```html\n(.*?)```/s.exec(readFileSync("docs/dashboard.md", "utf8"));
    const watch = {};
    const site = createServer((request, response) => {
      response.setHeader("Content-Type", request.url === "/" ? "text/html" : "application/json");
      response.end(request.url === "/" ? example : JSON.stringify(watch));
    });
    await once(site.listen(0, "127.0.0.1").unref(), "listening");
    const origin = `http://127.0.0.1:${site.address().port}`;
    await daemon.kill();
    await daemon.start([...withToken.flags, "--cors-origin", origin]);
    const job = await daemon.submit(ENDLESS);
    const { ticket } = await daemon.call("/v1/tickets", { jobs: [job], ttl: "1h" });
    Object.assign(watch, { daemon: daemon.url, job, ticket });

    await page.goto(origin);
    await page.getByText(/^Epoch \d+: /).waitFor();
    await daemon.call(`/v1/jobs/${job}/cancel`, "");
    await page.getByText("The job has ended: cancelled").waitFor();
    const epochs = await daemon.epochs(job);
    assert.equal(
      await page.locator("polyline").evaluate((line) => line.points.length),
      epochs.length,
    );

    const other = await daemon.submit(QUICK);
    const statusOf = async (address) => (await fetch(address)).status;
    assert.equal(
      await page.evaluate(statusOf, `${daemon.url}/v1/jobs/${other}/events?ticket=${ticket}`),
      403,
    );
    assert.equal(await page.evaluate(statusOf, `${daemon.url}/v1/jobs/${job}/events`), 401);
    site.close();
  },
);
