# `make fuzz` runs each reader under libFuzzer, ASan and UBSan; `make fuzz-csv` runs one.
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
FUZZ_TARGETS := csv json libsvm npy arff any

# Tracing comparisons would halve the speed; the seeds and the dictionary have the magic words.
FUZZ_FLAGS := -I. -D_GNU_SOURCE -DCHUNK_BYTES=64 -O1 -g -MMD -MP \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp
FUZZ_OBJECTS := $(patsubst %,$(FUZZ)/obj/%.o,$(basename $(call sources,core/base core/table)))

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	@.ci/install-packages $(BUILD_DEBS) $(CORE_DEBS) $(FUZZ_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent $(FUZZ_TARGETS:%=fuzz-%)

$(FUZZ)/obj/%.o: %.c
	@mkdir -p $(@D)
	clang -std=gnu11 $(FUZZ_FLAGS) -c $< -o $@

$(FUZZ)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ -std=c++17 -fno-exceptions -fno-rtti $(FUZZ_FLAGS) -c $< -o $@

$(FUZZ_TARGETS:%=$(FUZZ)/%): $(FUZZ)/%: tests/fuzz/fuzz_reader.c $(FUZZ_OBJECTS)
	clang -std=gnu11 $(FUZZ_FLAGS) -fsanitize=fuzzer -DFUZZ_FORMAT=$(FUZZ_FORMAT_$*) $^ $(CORE_LIBS) -o $@

# The entropic schedule and the allocations' stacks would take more time than the readers do.
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ)/%
	@mkdir -p $(FUZZ)/corpus/$*
	@ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16 $< -entropic=0 \
		-max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=10 -dict=tests/fuzz/words.dict \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* tests/fuzz/seeds >$(FUZZ)/$*.log 2>&1 || \
		{ tail -n 40 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(FUZZ)/$*.log)"

-include $(FUZZ_OBJECTS:.o=.d)
