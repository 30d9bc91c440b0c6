# `make test-operation` has the tests that need nginx or promtool, or that take long. Most of its
# time is spent waiting, so it can run beside other work.
OPERATION_PROGRAMS := $(addprefix $(BUILD)/tests/operation/,promtool kills proxy)
NGINX_DEBS := libcrypt1 libpcre2-8-0 libssl3,libssl3t64
TOOLS := $(BUILD)/tools

# These are only unpacked: installing them would start their servers, open to the network.
# Debian 12 has promtool in the package prometheus.
PACKAGES_OF_usr/sbin/nginx := nginx
PACKAGES_OF_usr/bin/promtool := promtool prometheus
NGINX ?= $(TOOLS)/usr/sbin/nginx
PROMTOOL ?= $(TOOLS)/usr/bin/promtool

$(TOOLS)/usr/sbin/nginx $(TOOLS)/usr/bin/promtool: $(TOOLS)/%:
	@mkdir -p $(TOOLS)/$(@F)
	@cd $(TOOLS)/$(@F) && for package in $(PACKAGES_OF_$*); do \
		apt-get -qq download $$package 2>log && exit; done; cat log >&2; exit 1
	@dpkg-deb --fsys-tarfile $(TOOLS)/$(@F)/*.deb | tar -x -C $(TOOLS) ./$*
	@rm -r $(TOOLS)/$(@F)

.PHONY: test-operation check-operation
test-operation:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) $(TEST_DEBS) $(NGINX_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent check-operation

check-operation: $(BUILD)/descentd $(OPERATION_PROGRAMS) $(NGINX) $(PROMTOOL)
	@DESCENTD_BINARY=$< NGINX_BINARY=$(NGINX) PROMTOOL_BINARY=$(PROMTOOL) \
		tests/run.sh $(OPERATION_PROGRAMS)
