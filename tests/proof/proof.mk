# The proofs that nothing is lost. Each runs in full by default; docs/development.md has the settings.
PROOF := $(BUILD)/tests/proof
HTTP_TESTS := $(filter $(BUILD)/tests/http/%,$(TEST_PROGRAMS))
FAULT_POINTS := malloc calloc realloc reallocarray aligned_alloc strdup strndup mmap sqlite3_step \
	write open openat renameat json_set_alloc_funcs

PROOFS := crashes faults soak threads
.PHONY: $(PROOFS:%=prove-%) $(PROOFS:%=check-%)
$(PROOFS:%=prove-%): prove-%:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) $(TEST_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent check-$*

check-crashes check-soak: check-%: $(BUILD)/descentd $(PROOF)/%
	@DESCENTD_BINARY=$< $(PROOF)/$*

$(PROOF)/faulty-descentd: $(call objects,server/main.c tests/proof/fault_points.c) \
		$(BUILD)/libservice.a $(BUILD)/libdescent.a
	@mkdir -p $(@D)
	$(LINK) $(FAULT_POINTS:%=-Wl,--wrap=%) $^ $(SERVER_LIBS) -o $@

check-faults: $(PROOF)/faulty-descentd $(PROOF)/faults
	@DESCENTD_BINARY=$< $(PROOF)/faults

# Only the daemon is instrumented, less its vector kernels, and the tests are the ordinary ones.
THREADS := $(BUILD)/threads
check-threads: $(HTTP_TESTS) $(VECTOR_OBJECTS)
	@$(MAKE) --no-print-directory $(THREADS)/descentd BUILD=$(THREADS) SANITIZE=thread \
		CFLAGS='-O1 -g1' VECTOR_OBJECTS='$(VECTOR_OBJECTS)'
	@DESCENTD_BINARY=$(THREADS)/descentd TSAN_OPTIONS=halt_on_error=1 tests/run.sh $(HTTP_TESTS)

# Once a version is released, its folder never changes again.
.PHONY: directory-fixture
DIRECTORY_FIXTURE ?= tests/fixtures/version-1
directory-fixture: $(BUILD)/descentd $(PROOF)/make_directory
	rm -rf $(DIRECTORY_FIXTURE)
	DESCENTD_BINARY=$< $(PROOF)/make_directory $(DIRECTORY_FIXTURE)
