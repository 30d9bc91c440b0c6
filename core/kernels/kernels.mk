# The sources under core/kernels/vector are compiled once for each instruction set.
VECTOR_SOURCES := $(wildcard core/kernels/vector/*.c)
ISAS := baseline portable16 $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)

ISA_FLAGS_baseline := -DLANES=4
ISA_FLAGS_portable16 := -DLANES=16 -Wno-psabi
ISA_FLAGS_avx2 := -DLANES=8 -mprfchw -mavx2 -mfma
ISA_FLAGS_avx512 := -DLANES=16 -mprfchw -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512bf16

VECTOR_OBJECTS := $(foreach isa,$(ISAS),$(VECTOR_SOURCES:%.c=$(BUILD)/obj/%.$(isa).o))

define vector_rule
$$(BUILD)/obj/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(CC) -std=gnu11 $$(COMMON_FLAGS) $$(CFLAGS) -ffp-contract=fast -DISA=$(1) $$(ISA_FLAGS_$(1)) -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call vector_rule,$(isa))))

# GCC clears small structs with `rep stos`, which costs a small step a tenth of its time.
QUICK_CLEAR := -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
QUICK_CLEAR := $(shell $(CC) $(QUICK_CLEAR) -E -x c /dev/null >/dev/null 2>&1 && echo $(QUICK_CLEAR))
$(BUILD)/obj/core/train/%.o $(BUILD)/obj/core/model/pass.o: COMMON_FLAGS += $(QUICK_CLEAR)
