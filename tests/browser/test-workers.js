// A daemon, a worker and a real NATS server.
import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { join } from "node:path";
import { ENDLESS, region, scenario } from "./rig.js";

/** Gives the first group of `ready` in what the program prints. */
async function launch(started, command, args, ready) {
  const child = spawn(command, args);
  started.push(child);
  let output = "";
  child.stderr.on("data", (data) => child.stdout.emit("data", data));
  for await (const [data] of on(child.stdout, "data", { signal: AbortSignal.timeout(20_000) })) {
    output += data;
    if (ready.test(output)) return ready.exec(output)[1];
  }
}

scenario(
  "workers are listed with their jobs, and a job names its worker",
  async ({ daemon, page, visit }) => {
    const started = [];
    try {
      const store = ["--jetstream", "--store_dir", join(daemon.directory, "nats")];
      const address = await launch(
        started,
        "nats-server",
        [...store, "--addr", "127.0.0.1", "--port", "-1"],
        /client connections on (\S+)\n/,
      );
      const nats = ["--nats", `nats://${address}`];
      await daemon.kill();
      await daemon.start([...nats, "--threads", "0"]);
      const job = await daemon.submit(ENDLESS);
      await visit();
      await page.getByRole("link", { name: "0 workers" }).click();
      await page.getByText("No worker has joined").waitFor();

      const flags = [
        "--server",
        daemon.url,
        "--threads",
        "1",
        "--cache-dir",
        join(daemon.directory, "cache"),
      ];
      const worker = await launch(
        started,
        process.env.DESCENTD_BINARY,
        ["worker", ...nats, ...flags],
        /working as (\S+)\n/,
      );
      await region(page, "Connected now")
        .getByRole("row", { name: worker })
        .getByRole("link", { name: job })
        .click();
      await page.getByRole("link", { name: `on ${worker}` }).waitFor();
      await page.getByRole("link", { name: "1 worker" }).waitFor();
    } finally {
      await Promise.all(started.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    }
  },
);
