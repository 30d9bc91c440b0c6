# `make test-cluster` runs the daemon, its workers and a real nats-server on loopback.
CLUSTER_DEBS := nats-server
CLUSTER_PROGRAMS := $(addprefix $(BUILD)/tests/cluster/,jobs faults access)

.PHONY: test-cluster check-cluster
test-cluster:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) $(TEST_DEBS) $(CLUSTER_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent check-cluster

# Debian puts nats-server in /usr/sbin.
check-cluster: $(BUILD)/descentd $(CLUSTER_PROGRAMS)
	@PATH="$$PATH:/usr/sbin" DESCENTD_BINARY=$< tests/run.sh $(CLUSTER_PROGRAMS)
