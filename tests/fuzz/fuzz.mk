# `make fuzz` runs each target under libFuzzer, ASan and UBSan; `make fuzz-csv` runs one.
# What a run learns stays in $(FUZZ)/corpus, and an input that fails is saved in $(FUZZ).
FUZZ_SECONDS ?= 60
FUZZ_DEBS := clang libclang-rt-dev
FUZZ := $(BUILD)/fuzz

# Target and the format that it forces. `any` leaves the format and the compression to be detected.
FUZZ_FORMAT_csv := TABLE_CSV
FUZZ_FORMAT_json := TABLE_JSON
FUZZ_FORMAT_libsvm := TABLE_LIBSVM
FUZZ_FORMAT_npy := TABLE_NPY
FUZZ_FORMAT_arff := TABLE_ARFF
FUZZ_FORMAT_any := TABLE_AUTO
FUZZ_READERS := csv json libsvm npy arff any
# These have a fuzz_NAME.c each, which writes its own seeds.
FUZZ_LOADERS := job model checkpoint
FUZZ_TARGETS := $(FUZZ_READERS) $(FUZZ_LOADERS)

# Tracing comparisons would halve the speed; the seeds and the dictionary have the magic words.
FUZZ_FLAGS := -I. -D_GNU_SOURCE -DCHUNK_BYTES=64 -O1 -g -MMD -MP \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp
fuzz_objects = $(patsubst %,$(FUZZ)/obj/%.o,$(basename $(1)))
FUZZ_OBJECTS := $(call fuzz_objects,$(call sources,core/base core/table))
# They run on the baseline kernels. The other sets are only there to be linked.
FUZZ_LOADER_OBJECTS := $(sort $(call fuzz_objects,tests/fuzz/samples.c \
	$(filter-out $(VECTOR_SOURCES),$(call sources,core)) \
	$(filter-out api/onnx/% api/export.c api/export_onnx.c api/listings.c api/event%,$(call sources,api))) \
	$(VECTOR_SOURCES:%.c=$(FUZZ)/obj/%.baseline.o) $(filter-out %.baseline.o,$(VECTOR_OBJECTS)))

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) $(FUZZ_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent $(FUZZ_TARGETS:%=fuzz-%)

$(FUZZ)/obj/%.o: %.c
	@mkdir -p $(@D)
	clang -std=gnu11 $(FUZZ_FLAGS) -c $< -o $@

$(FUZZ)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ -std=c++17 -fno-exceptions -fno-rtti $(FUZZ_FLAGS) -c $< -o $@

$(FUZZ)/obj/%.baseline.o: %.c
	@mkdir -p $(@D)
	clang -std=gnu11 -I. -D_GNU_SOURCE -O1 -g -MMD -MP -fsanitize=address -DISA=baseline \
		$(ISA_FLAGS_baseline) -c $< -o $@

$(FUZZ)/libloaders.a: $(FUZZ_LOADER_OBJECTS)

$(FUZZ_LOADERS:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/obj/tests/fuzz/fuzz_%.o $(FUZZ)/libloaders.a
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(SERVER_LIBS) -o $@

$(FUZZ_READERS:%=$(FUZZ)/%): $(FUZZ)/%: tests/fuzz/fuzz_reader.c $(FUZZ_OBJECTS)
	clang -std=gnu11 $(FUZZ_FLAGS) -fsanitize=fuzzer -DFUZZ_FORMAT=$(FUZZ_FORMAT_$*) $^ $(CORE_LIBS) -o $@

$(FUZZ_READERS:%=fuzz-%): FUZZ_INPUTS := -max_len=2048 -dict=tests/fuzz/words.dict tests/fuzz/seeds
$(FUZZ_LOADERS:%=fuzz-%): FUZZ_INPUTS := -max_len=8192

# The entropic schedule and the allocations' stacks would take more time than the readers do.
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ)/%
	@mkdir -p $(FUZZ)/corpus/$*
	@ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16 DESCENTD_ISA=baseline \
		FUZZ_CORPUS=$(FUZZ)/corpus/$* $< -entropic=0 -print_funcs=0 -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* $(FUZZ_INPUTS) >$(FUZZ)/$*.log 2>&1 || \
		{ tail -n 40 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(FUZZ)/$*.log)"

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)
