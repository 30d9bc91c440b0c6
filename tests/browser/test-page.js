// What holds on every view: text stays text, the keyboard is enough, and it fits.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { button, eventually, hasStatus, QUICK, region, scenario } from "./rig.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const SHELL = "it's $(echo run) \u001b[2J\u009b";

async function runCurl(page, name) {
  await button(page, `${name} with curl`).click();
  const command = await page.getByRole("dialog").locator("pre").textContent();
  await page.keyboard.press("Escape");
  assert.doesNotMatch(command.replaceAll(" \\\n", ""), /\p{Cc}/u);
  return JSON.parse(
    execFileSync("bash", ["-c", command], { env: { PATH: process.env.PATH }, stdio: "pipe" }),
  );
}

scenario(
  "labels, columns and file names stay text, on the page and in a shell",
  async ({ page, visit }) => {
    const rows = Array.from(
      { length: 40 },
      (_, i) => `${i % 2 ? MARKUP : "=1+1"},${(i % 2) + i / 100},${i % 3},1\n`,
    );
    const table = `${MARKUP},${SHELL},__proto__,<b>constant</b>\n${rows.join("")}`;
    const name = `<script>alert("1", '2').csv`;
    const hasNoMarkup = async () =>
      assert.equal(
        await page.locator("img[onerror], body script, b:text-is('constant')").count(),
        0,
      );

    await visit();
    await page
      .locator("input[type=file]")
      .setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from(table) });
    await page.getByRole("heading", { name }).waitFor();
    await page.getByLabel("Column to predict").selectOption(MARKUP);
    await page.getByLabel("Custom").check();
    await page.locator("[name=name]").fill(MARKUP);
    await hasNoMarkup();
    await button(page, "Train").click();

    await page.getByRole("heading", { name: MARKUP }).waitFor();
    await page.locator("nav").getByText(MARKUP).waitFor();
    await page.locator(".note", { hasText: "<b>constant</b>" }).waitFor();
    await region(page, "Confusion matrix").getByRole("rowheader", { name: MARKUP }).waitFor();
    await region(page, "Column importance").getByText("__proto__").waitFor();
    await page.getByLabel("$(echo run)").fill("1.3");
    await button(page, "Predict").click();
    assert.equal(await page.locator("output .value").textContent(), MARKUP);
    await hasNoMarkup();
    assert.deepEqual((await runCurl(page, "Predict")).predictions, [MARKUP]);
  },
);

scenario(
  "the keyboard alone trains, overlays and copies, and keeps its place",
  async ({ page, visit }) => {
    const focused = () =>
      page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    async function tabTo(name, key = "Tab") {
      for (let presses = 0; (await focused()) !== name; presses++) {
        assert.ok(presses < 60, `${name} cannot be reached`);
        await page.keyboard.press(key);
      }
    }
    await visit();
    await page.getByText("Drop a file here").waitFor();
    await page.keyboard.press("Tab");
    assert.equal(await focused(), "Skip to content");
    await page.keyboard.press("Enter");
    await tabTo("Try the penguins sample");
    await page.keyboard.press("Enter");
    await eventually(async () => assert.equal(await focused(), "penguins.csv"));

    await tabTo("Train with curl");
    await page.keyboard.press("Enter");
    assert.equal(await focused(), "Copy");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("ArrowRight");
    await page.locator("[name=epochs]").focus();
    await page.keyboard.type("900000");
    await page.keyboard.press("Enter");

    await hasStatus(page, "running");
    await tabTo("Pause");
    await page.keyboard.press("Space");
    await hasStatus(page, "paused");
    assert.equal(await focused(), "Resume");
    await page
      .locator("nav")
      .getByText(/^paused/)
      .waitFor();
    await tabTo("Overlay species · adam", "Shift+Tab");
    await page.keyboard.press("Space");
    await tabTo("Overlay 1 job");
    await page.keyboard.press("Enter");
    await eventually(async () => assert.equal(await focused(), "Overlay of 1 job"));
  },
);

scenario(
  "every view fits a phone, in the system's theme until another is chosen",
  async ({ daemon, page, visit }) => {
    const job = await daemon.train({ ...QUICK, name: "long".repeat(60) });
    const { dataset } = job.config;
    const sweep = await daemon.call("/v1/sweeps", {
      job: { ...QUICK, dataset },
      compare: ["sgd", "adam"],
    });
    const views = {
      "/": "Drop a file here",
      [`/datasets/${dataset}`]: "First rows",
      [`/jobs/${job.id}`]: "Download the model",
      [`/compare/${job.id}`]: "Overlay of 1 job",
      [`/sweeps/${sweep.id}`]: "Use the best model",
      "/workers": "No workers",
    };
    for (const [path, text] of Object.entries(views)) {
      await visit(path);
      await page.getByText(text, { exact: true }).waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
    }

    const isDark = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 50);
    assert.ok(await isDark());
    await button(page, "Menu").click();
    await button(page, "Light or dark").click();
    await page.reload();
    assert.ok(!(await isDark()));
  },
  { viewport: { width: 360, height: 700 }, colorScheme: "dark" },
);
