// In one process, so that Chromium starts once.
import "./test-training.js";
import "./test-streams.js";
import "./test-sweeps.js";
import "./test-workers.js";
import "./test-access.js";
import "./test-damage.js";
import "./test-page.js";
