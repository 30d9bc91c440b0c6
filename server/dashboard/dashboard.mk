# The dashboard's files go into the binary as they are. server/routes/dashboard.c serves them.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
DASHBOARD_FILES := $(wildcard $(addprefix server/dashboard/*.,html css js svg)) tests/data/penguins.csv

$(BUILD)/obj/dashboard_files.s: server/dashboard/. $(CHART_JS)
	@mkdir -p $(@D)
	printf 'embed "%s", "%s"\n' chart.min.js $(CHART_JS) \
		$(foreach file,$(DASHBOARD_FILES),$(notdir $(file)) $(file)) >$@

$(BUILD)/obj/server/routes/dashboard.o: $(BUILD)/obj/dashboard_files.s $(DASHBOARD_FILES)
$(BUILD)/obj/server/routes/dashboard.o: COMMON_FLAGS += -I$(BUILD)/obj

$(CHART_JS):
	@echo "$@ is missing. Run \`make packages\`, or set CHART_JS to Chart.js 3's chart.min.js." >&2
	@exit 1
