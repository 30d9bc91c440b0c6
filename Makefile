BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config

CORE_PACKAGES := zlib libutf8proc
SERVER_PACKAGES := libmicrohttpd jansson libuv sqlite3 gnutls
TEST_PACKAGES := cmocka libcurl

# The Debian and Ubuntu packages that `make demo`, `make test` and the like install when missing.
BUILD_DEBS := gcc g++ libc6-dev pkgconf libfast-float-dev
LIBRARY_DEBS := zlib1g-dev libzstd-dev libutf8proc-dev libmicrohttpd-dev libjansson-dev libuv1-dev \
	libsqlite3-dev libgnutls28-dev
TEST_DEBS := libcmocka-dev libcurl4-gnutls-dev
LINT_DEBS := clang-format clang-tidy cppcheck shellcheck python3 black flake8 mypy

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Fused multiply-adds are written out, so that rounding never depends on what was inlined where.
COMMON_FLAGS = -I. -D_GNU_SOURCE -pthread -ffp-contract=off -fno-math-errno -MMD -MP $(WARNINGS) \
	$(SANITIZERS) $(CPPFLAGS)
CORE_LIBS = $(shell $(PKG_CONFIG) --libs $(CORE_PACKAGES)) -lm
SERVER_LIBS = $(shell $(PKG_CONFIG) --libs $(SERVER_PACKAGES)) -lstdc++ $(CORE_LIBS)
TEST_LIBS = $(shell $(PKG_CONFIG) --libs $(TEST_PACKAGES)) $(SERVER_LIBS)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cpp' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

.PHONY: all test lint clean
.SECONDARY:
all: $(BUILD)/descentd

include core/kernels/kernels.mk

CORE_OBJECTS := $(call objects,$(filter-out $(VECTOR_SOURCES),$(call sources,core))) $(VECTOR_OBJECTS)
SERVICE_OBJECTS := $(call objects,$(filter-out server/main.c,$(call sources,api server)))
TEST_SOURCES := $(sort $(shell find tests -name 'test_*.c'))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(call objects,$(call sources,tests/support))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(COMMON_FLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -fno-exceptions -fno-rtti $(COMMON_FLAGS) $(CXXFLAGS) -c $< -o $@

$(BUILD)/libdescent.a: $(CORE_OBJECTS)
$(BUILD)/libservice.a: $(SERVICE_OBJECTS)
$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/descentd: $(BUILD)/obj/server/main.o $(BUILD)/libservice.a $(BUILD)/libdescent.a
	$(LINK) $^ $(SERVER_LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libservice.a $(BUILD)/libdescent.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) -o $@

test: $(BUILD)/descentd $(TEST_PROGRAMS)
	@failed=0; for program in $(TEST_PROGRAMS); do \
		DESCENTD_BINARY=$(BUILD)/descentd $$program || failed=1; done; exit $$failed

lint:
	@.ci/install-packages $(LINT_DEBS)
	@LINT_FLAGS='-I. -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS)' .ci/lint $(FILES)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
