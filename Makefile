BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config
PREFIX ?= /usr/local

CORE_PACKAGES := zlib libzstd minizip libutf8proc
SERVER_PACKAGES := libprotobuf-c libmicrohttpd jansson libuv sqlite3 gnutls libnats
TEST_PACKAGES := cmocka libcurl

# The Debian and Ubuntu packages that `make demo`, `make test` and the like install when missing.
BUILD_DEBS := gcc g++ libc6-dev pkgconf libfast-float-dev libxxhash-dev
CORE_DEBS := zlib1g-dev libzstd-dev libminizip-dev libutf8proc-dev
LIBRARY_DEBS := $(CORE_DEBS) libmicrohttpd-dev libjansson-dev libuv1-dev libsqlite3-dev \
	libgnutls28-dev libprotobuf-c-dev protobuf-c-compiler libonnx-dev libjs-chart.js \
	libnats-dev libcurl4-gnutls-dev,libcurl4-openssl-dev
TEST_DEBS := libcmocka-dev
LINT_DEBS := clang-format clang-tidy cppcheck shellcheck python3 black flake8 mypy
IMAGE_DEBS := buildah debootstrap curl
AARCH64_DEBS := g++-aarch64-linux-gnu qemu-user $(addsuffix :arm64,$(CORE_DEBS) libcmocka-dev pkgconf)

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

.PHONY: all packages demo run install test check check-core test-aarch64 test-image lint bench \
	fixtures clean
.SECONDARY:
all: $(BUILD)/descentd

include core/kernels/kernels.mk
include server/dashboard/dashboard.mk

CORE_OBJECTS := $(call objects,$(filter-out $(VECTOR_SOURCES),$(call sources,core))) $(VECTOR_OBJECTS)
SERVICE_OBJECTS := $(call objects,$(filter-out server/main.c,$(call sources,api server)))
TEST_SOURCES := $(sort $(shell find tests -name 'test_*.c' 2>/dev/null))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(call objects,$(call sources,tests/support))
# The core's tests take only the support code that they include and the server's threads, so they
# can be cross-compiled without the service's libraries.
CORE_SUPPORT := $(wildcard $(addsuffix .c,$(shell grep -rhoE 'tests/support/\w+' tests/core 2>/dev/null)))
CORE_SUPPORT_OBJECTS := $(call objects,$(sort $(CORE_SUPPORT)) server/jobs/crew.c)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(COMMON_FLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -fno-exceptions -fno-rtti $(COMMON_FLAGS) $(CXXFLAGS) -c $< -o $@

# It embeds the file, which the compiler's own dependency list does not show.
$(BUILD)/obj/api/listings.o: api/openapi.json

include api/onnx/onnx.mk

$(BUILD)/libdescent.a: $(CORE_OBJECTS)
$(BUILD)/libservice.a: $(SERVICE_OBJECTS)
$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
$(BUILD)/libcoresupport.a: $(CORE_SUPPORT_OBJECTS)
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/descentd: $(BUILD)/obj/server/main.o $(BUILD)/libservice.a $(BUILD)/libdescent.a
	$(LINK) $^ $(SERVER_LIBS) -o $@

$(BUILD)/tests/core/%: $(BUILD)/obj/tests/core/%.o $(BUILD)/libcoresupport.a $(BUILD)/libdescent.a
	@mkdir -p $(@D)
	$(LINK) $^ $(shell $(PKG_CONFIG) --libs cmocka) $(CORE_LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libservice.a $(BUILD)/libdescent.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) -o $@

# A second make sees the compiler and libraries that the first has just installed.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

packages:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS)

demo:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) curl
	@echo "Building $(BUILD)/descentd"
	@$(MAKE) $(IN_PARALLEL) --silent all
	@tests/demo.sh $(BUILD)/descentd

run: $(BUILD)/descentd
	@exec $< $(ARGS)

install: $(BUILD)/descentd
	install -D $< $(DESTDIR)$(PREFIX)/bin/descentd

test:
	@.ci/install-packages $(BUILD_DEBS) $(LIBRARY_DEBS) $(TEST_DEBS)
	@$(MAKE) $(IN_PARALLEL) --silent check

# The tests alone, with nothing installed.
check: $(BUILD)/descentd $(TEST_PROGRAMS)
	@DESCENTD_BINARY=$< tests/run.sh $(TEST_PROGRAMS)

check-core: $(filter-out $(SKIP:%=\%/test_%),$(filter $(BUILD)/tests/core/%,$(TEST_PROGRAMS)))
	@tests/run.sh $^

test-aarch64:
	@.ci/install-packages $(BUILD_DEBS) $(AARCH64_DEBS)
	@EMULATOR=qemu-aarch64 $(MAKE) $(IN_PARALLEL) --silent check-core BUILD=$(BUILD)/aarch64 \
		CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ AR=aarch64-linux-gnu-ar \
		PKG_CONFIG=aarch64-linux-gnu-pkg-config

test-image:
	@.ci/install-packages $(IMAGE_DEBS)
	docker/test-image.sh $(BUILD)/image

lint:
	@.ci/install-packages $(LINT_DEBS) $(BUILD_DEBS) $(LIBRARY_DEBS) $(TEST_DEBS)
	@$(MAKE) --no-print-directory --silent $(ONNX_MESSAGES).h
	@LINT_FLAGS='-I. $(ONNX_FLAGS) -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS)' .ci/lint $(FILES)

# PYTHON must have what tests/peers.yml lists. Without one, micromamba makes an environment.
PEERS := $(BUILD)/peers
PYTHON ?= $(PEERS)/bin/python
PYTHON_TO_MAKE := $(filter $(PEERS)/bin/python,$(PYTHON))

$(PEERS)/bin/python:
	@command -v micromamba >/dev/null || { \
		echo "Install micromamba, or set PYTHON to one that has what tests/peers.yml lists." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(PEERS)) --file tests/peers.yml

$(BUILD)/bench/limit: tests/bench/limit.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -I. $(WARNINGS) -O2 -ffp-contract=fast $< -o $@

bench: $(BUILD)/descentd $(BUILD)/bench/limit $(PYTHON_TO_MAKE)
	@.ci/install-packages wrk
	@$(PYTHON) tests/bench/bench.py --build $(BUILD) $(ARGS)

fixtures: $(PYTHON_TO_MAKE)
	$(PYTHON) tests/fixtures/make_fixtures.py

-include tests/browser/browser.mk
-include tests/exports/exports.mk
-include tests/cluster/cluster.mk
-include tests/fuzz/fuzz.mk
-include tests/operation/operation.mk
-include tests/proof/proof.mk

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
