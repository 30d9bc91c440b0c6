# Node checks and tests the dashboard. Building the daemon needs none of this.
NODE_MODULES := tests/browser/node_modules/.package-lock.json
NODE_DEBS = $(if $(shell command -v npm),,npm)
CHROMIUM ?= chromium

$(NODE_MODULES): tests/browser/package-lock.json
	@.ci/install-packages $(NODE_DEBS)
	npm ci --prefix tests/browser --ignore-scripts --no-audit --no-fund --loglevel error

.PHONY: node-packages test-browser
node-packages: $(NODE_MODULES)

test-browser: $(NODE_MODULES)
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) curl nats-server sqlite3 \
		$(if $(shell command -v $(CHROMIUM)),,chromium)
	@$(MAKE) $(IN_PARALLEL) --silent all
	@PATH="$$PATH:/usr/sbin" DESCENTD_BINARY=$(BUILD)/descentd CHROMIUM="$$(command -v $(CHROMIUM))" \
		node --test-reporter=spec $(ARGS) tests/browser/all.js
