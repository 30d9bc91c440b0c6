// From a file to a prediction.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  button,
  curveOf,
  drawn,
  eventually,
  hasStatus,
  holdBack,
  PENGUINS,
  QUICK,
  region,
  scenario,
} from "./rig.js";

const LOSSES = "Training and validation loss";

async function submitted(page, name) {
  const request = page.waitForRequest((each) => each.method() === "POST");
  await button(page, name).click();
  return (await request).postDataJSON();
}

async function downloaded(page, start) {
  const [download] = await Promise.all([page.waitForEvent("download"), start()]);
  return readFileSync(await download.path());
}

async function drop(page, name, text) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.evaluate(
    ([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [name, text],
  );
}

scenario(
  "the sample trains from its target alone, and its model can be used",
  async ({ daemon, page, visit }) => {
    await visit();
    await button(page, "Try the penguins sample").click();
    await region(page, "First rows").getByText("Torgersen").first().waitFor();
    const body = await submitted(page, "Train");
    assert.deepEqual(body, { dataset: body.dataset, target: "species" });

    await hasStatus(page, "succeeded");
    const job = await daemon.call(`/v1/jobs/${page.url().split("/").pop()}`);
    const epochs = await daemon.epochs(job.id);
    await eventually(async () =>
      assert.deepEqual(await drawn(page, LOSSES), {
        "Training loss": curveOf(epochs, "loss"),
        "Validation loss": curveOf(epochs, "val_loss"),
        "Kept model": curveOf([epochs[job.best_epoch - 1]], "val_loss"),
      }),
    );
    assert.deepEqual((await drawn(page, "Learning rate"))["Learning rate"], curveOf(epochs, "lr"));
    assert.deepEqual(
      (await drawn(page, "Gradient norm"))["Gradient norm"],
      curveOf(epochs, "grad_norm"),
    );

    const percent = (share) => `${(share * 100).toFixed(1)}%`;
    const tile = await page.locator(".tile").first().textContent();
    assert.ok(
      tile.includes(percent(job.metrics.accuracy)) && tile.includes(percent(job.baseline.accuracy)),
      tile,
    );
    await region(page, "Confusion matrix").waitFor();
    const cells = await region(page, "Confusion matrix").locator("tbody td").allTextContents();
    assert.deepEqual(cells.map(Number), job.metrics.confusion.flat());
    await region(page, "Column importance").getByText("bill_length_mm").waitFor();

    await page
      .getByText("Measured on all 344 rows, each scored by the fold that held it out")
      .waitFor();

    assert.equal(await page.getByLabel("body_mass_g").inputValue(), "4050");
    const gentoo = {
      bill_length_mm: 48,
      bill_depth_mm: 14.5,
      flipper_length_mm: 220,
      body_mass_g: 5200,
    };
    for (const [name, value] of Object.entries(gentoo))
      await page.getByLabel(name).fill(String(value));
    await button(page, "Predict").click();
    assert.equal(await page.locator("output .value").textContent(), "Gentoo");

    const file = { name: "new.csv", mimeType: "text/csv", buffer: Buffer.from(PENGUINS) };
    const csv = await downloaded(page, () => page.locator("input[type=file]").setInputFiles(file));
    assert.equal(String(csv).trim().split("\n").length, 345);
    for (const format of ["ONNX", "Safetensors", "JSON"]) {
      const model = await daemon.fetch(`/v1/jobs/${job.id}/model?format=${format.toLowerCase()}`);
      assert.deepEqual(
        await downloaded(page, () => button(page, format).click()),
        Buffer.from(await model.arrayBuffer()),
      );
    }
  },
);

scenario(
  "a dropped file shows its notices, and a correction is kept by the next and awaited by Train",
  async ({ daemon, page, visit }) => {
    await visit("/nowhere");
    await drop(
      page,
      "sizes.csv",
      "Sizes in stock\nzip;floor;price\n1010;1;2,5\n2020;2;3,5\n3030;1;9,5\n",
    );
    await page.locator(".note", { hasText: "Sizes in stock" }).waitFor();
    const release = await holdBack(page, /datasets\?from=/);
    for (const name of ["zip", "floor"])
      await page.getByLabel(`Type of ${name}`).selectOption("category");
    const target = page.getByLabel("Column to predict");
    const objection = () => target.evaluate((select) => select.validationMessage);
    await target.selectOption("price");
    assert.match(await objection(), /being read again/);
    release();
    for (const name of ["zip", "floor"]) {
      await page
        .getByRole("row", { name })
        .getByText(/levels/)
        .waitFor();
    }
    const dataset = await daemon.call(`/v1/datasets/${page.url().split("/").pop()}`);
    assert.deepEqual(
      dataset.columns.map(({ type }) => type),
      ["category", "category", "number"],
    );
    assert.equal(await objection(), "");
  },
);

scenario(
  "a refused file gives the reason, and is read once the options are set",
  async ({ page, visit }) => {
    await visit();
    const rows = Array.from(
      { length: 30 },
      (_, i) => `${i % 7},${i % 2 ? "thé" : "café"}${i === 3 ? "" : `,${i % 4}`}\n`,
    );
    const buffer = Buffer.from(`a,b,c\n${rows.join("")}`, "latin1");
    const choose = () =>
      page
        .locator("input[type=file]")
        .setInputFiles({ name: "old.csv", mimeType: "text/csv", buffer });
    const refusal = (text) => page.getByRole("alert").getByText(text).waitFor();
    await choose();
    await refusal("encoding");
    await page.getByLabel("Encoding").fill("latin1");
    await button(page, "Try again").click();
    await refusal("pad=true");
    await page.getByLabel("Pad short rows").selectOption("yes");
    await button(page, "Try again").click();
    await region(page, "First rows").getByText("missing").waitFor();
    await region(page, "First rows").getByText("café").first().waitFor();

    await page.getByLabel("Column to predict").selectOption("a");
    await button(page, "Train").click();
    await button(page, "Predict").waitFor();
    await choose();
    await refusal("encoding");
    await page.getByLabel("Encoding").fill("latin1");
    await page.getByLabel("Pad short rows").selectOption("yes");
    const csv = await downloaded(page, () => button(page, "Try again").click());
    assert.equal(String(csv).trim().split("\n").length, 31);
  },
);

scenario(
  "the form has the daemon's optimizers and schedules, and points at a refused value",
  async ({ daemon, page, visit }) => {
    const dataset = await daemon.upload();
    await visit(`/datasets/${dataset}`);
    await page.getByLabel("Column to predict").selectOption("body_mass_g");
    await page.getByLabel("Use year").uncheck();
    await page.getByLabel("Custom").check();
    const control = (name) => page.locator(`[name="${name}"]`);
    for (const group of ["optimizer", "schedule"]) {
      for (const { name, params } of (await daemon.call(`/v1/${group}s`)).data) {
        await control(`${group}.name`).selectOption(name);
        const shown = await page
          .locator(`[name^="${group}."]`)
          .evaluateAll((all) => all.map((each) => each.name));
        assert.deepEqual(
          shown,
          ["name", ...Object.keys(params)].map((param) => `${group}.${param}`),
        );
      }
    }

    await control("optimizer.name").selectOption("adam");
    await control("optimizer.amsgrad").selectOption("true");
    await control("optimizer.beta1").fill("1");
    await control("schedule.name").selectOption("step");
    await control("schedule.milestones").fill("5, 10");
    await control("batch_size").fill("full");
    await button(page, "Train").click();
    assert.match(await page.getByRole("alert").textContent(), /beta1/);
    assert.equal(await page.locator(":focus").getAttribute("name"), "optimizer.beta1");

    await control("optimizer.beta1").fill("0.8");
    assert.deepEqual(await submitted(page, "Train"), {
      dataset,
      target: "body_mass_g",
      ignore: ["year"],
      model: { name: "mlp" },
      optimizer: { name: "adam", beta1: 0.8, amsgrad: true },
      schedule: { name: "step", milestones: [5, 10] },
      batch_size: "full",
    });
    await region(page, "Predicted against actual")
      .getByText("On 342 rows of the dataset, training rows included")
      .waitFor();
    const job = page.url().split("/").pop();
    const { predictions } = await daemon.call(`/v1/jobs/${job}/predict`, PENGUINS);
    const { Predicted } = await drawn(page, "Predicted against actual");
    assert.equal(Predicted.length, 342);
    assert.ok(Predicted.some(({ x, y }) => x === 3750 && y === predictions[0]));
  },
);

scenario(
  "a model of LIBSVM rows is plotted and tried with LIBSVM rows",
  async ({ daemon, page, visit }) => {
    const rows = Array.from({ length: 60 }, (_, i) => `${i + (i % 7) / 2} 1:${i} 4:${i % 7}\n`);
    const job = await daemon.train({
      ...QUICK,
      dataset: await daemon.upload(rows.join(""), ""),
      target: "label",
    });
    await visit(`/jobs/${job.id}`);
    await region(page, "Predicted against actual").getByText("On 60 rows").waitFor();
    await page.getByLabel("A LIBSVM row").fill("1:30 4:2");
    await button(page, "Predict").click();
    const { predictions } = await daemon.call(`/v1/jobs/${job.id}/predict`, "0 1:30 4:2\n");
    assert.equal(
      await page.locator("output .value").textContent(),
      String(Number(predictions[0].toPrecision(5))),
    );
  },
);

scenario(
  "a diverged job says why, and a model outlives its dataset",
  async ({ daemon, page, visit }) => {
    const fields = { ...QUICK, target: "body_mass_g", optimizer: { name: "sgd", lr: 1e6 } };
    await visit(`/jobs/${await daemon.submit(fields)}`);
    assert.match(await page.getByRole("alert").textContent(), /epoch/);

    const job = await daemon.train(QUICK);
    await visit(`/datasets/${job.config.dataset}`);
    await page.getByRole("heading", { name: "penguins.csv" }).waitFor();
    await button(page, "Delete").click();
    await page.goBack();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await page.goForward();
    await page.getByRole("heading", { name: "penguins.csv" }).waitFor();
    await button(page, "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await page.getByText("Drop a file here").waitFor();
    await visit(`/jobs/${job.id}`);
    await page.getByText("dataset deleted").waitFor();
    await button(page, "Predict").click();
    await page.locator("output .value").waitFor();
    await visit(`/datasets/${job.config.dataset}`);
    await page.getByRole("heading", { name: "Not found" }).waitFor();
  },
);

scenario(
  "dates and decimal commas reach the model as they were read, and many classes are listed",
  async ({ daemon, page, visit }) => {
    const rows = Array.from(
      { length: 84 },
      (_, i) =>
        `${(i % 28) + 1}/${(i % 3) + 1}/2024;${i % 9},${101 + 2 * i};z${8 + (i % 4)}123;${i * 3},5;kind ${i % 14}\n`,
    );
    const table = `day;size;zip;y;kind\n${rows.join("")}`;
    const dataset = await daemon.upload(table, "");
    const { id } = await daemon.train({ ...QUICK, dataset, target: "y", validation: { dataset } });
    await visit(`/jobs/${id}`);
    await region(page, "Predicted against actual")
      .getByText("On 84 rows of the validation dataset")
      .waitFor();
    const { predictions } = await daemon.call(`/v1/jobs/${id}/predict`, table);
    assert.deepEqual(
      (await drawn(page, "Predicted against actual")).Predicted.map(({ y }) => y),
      predictions,
    );

    await page.getByLabel("day", { exact: true }).fill("2024-02-05");
    await page.getByLabel("size", { exact: true }).fill("4.109");
    await page.getByRole("combobox", { name: "zip" }).selectOption("z8123");
    await page.getByRole("combobox", { name: "kind" }).selectOption("kind 4");
    await button(page, "Predict").click();
    assert.equal(
      Number(await page.locator("output .value").textContent()),
      Number(predictions[4].toPrecision(5)),
    );

    await visit(`/jobs/${(await daemon.train({ ...QUICK, dataset, target: "kind" })).id}`);
    await region(page, "Confusion matrix").getByText("Mistaken for").waitFor();
  },
);

scenario(
  "a notice about the split leads to the form, which can hold out the latest rows",
  async ({ daemon, page, visit }) => {
    const target = "rides & #trips?";
    const day = (i) => new Date(Date.UTC(2024, 0, 1 + i)).toISOString().slice(0, 10);
    const rows = Array.from(
      { length: 200 },
      (_, i) => `${day(i)},${i % 7},${i + ((i * 37) % 50) / 3}\n`,
    );
    const dataset = await daemon.upload(`day,weekday,${target}\n${rows.join("")}`, "");
    await visit(
      `/jobs/${(await daemon.train({ ...QUICK, dataset, target, ignore: ["weekday"] })).id}`,
    );
    await page.getByRole("link", { name: "Validate on" }).click();
    await page.getByLabel("Validate on").selectOption("The latest rows by day");
    await page.getByLabel("Custom").check();
    await page.locator("[name=validation]").fill("0.1");
    const body = await submitted(page, "Train");
    assert.deepEqual([body.target, body.validation], [target, { time: "day", fraction: 0.1 }]);
    assert.deepEqual(body.ignore, ["weekday"]);
    await page.getByText("Measured on 20 validation rows").waitFor();
    await page.locator(".facts").getByRole("link").click();
    assert.equal(await page.getByLabel("Validate on").inputValue(), "day");
  },
);
