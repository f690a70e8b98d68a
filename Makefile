# `make` builds build/ruld and installs nothing. `make demo` and `make test` first install the
# Debian packages that they lack.

BUILD ?= build
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
JOBS ?= $(shell nproc)

LIBRARIES := libuv libmicrohttpd sqlite3 openblas jansson glib-2.0 zlib libmosquitto libcurl \
	muparser libsystemd gnutls
BUILD_PACKAGES := gcc libc6-dev pkg-config libuv1-dev libmicrohttpd-dev libsqlite3-dev \
	libopenblas-pthread-dev libjansson-dev libglib2.0-dev libcsv-dev zlib1g-dev \
	libmosquitto-dev libcurl4-gnutls-dev libmuparser-dev libsystemd-dev libgnutls28-dev \
	libjs-dygraphs tzdata
TEST_PACKAGES := libcmocka-dev curl mosquitto mosquitto-clients openssl sqlite3 strace \
	socat prometheus prometheus-alertmanager chromium systemd lintian dpkg-dev
LINT_PACKAGES := clang-format clang-tidy

# No contraction, so that every compiler and processor variant rounds alike. Trapping math is off
# because gcc will not vectorise a clamp with it on; unlike fast-math, that keeps NaN intact.
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -ffp-contract=off -fno-trapping-math \
	-fno-math-errno \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -pthread -Wl,--as-needed
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lcsv -lm

SOURCES := $(sort $(shell find core daemon -name '*.c'))
DYGRAPHS ?= /usr/share/javascript/dygraphs
EMBEDDED := $(sort $(wildcard migrations/*.sql web/*.html web/*.css web/*.js web/*.svg)) \
	daemon/http/openapi.json web/dygraph.js=$(DYGRAPHS)/dygraph.min.js \
	web/dygraph.css=$(DYGRAPHS)/dygraph.min.css
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded.o
SHARED_OBJECTS := $(filter-out $(BUILD)/daemon/main.o,$(OBJECTS))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
C_FILES := $(sort $(shell find core daemon tests -name node_modules -prune -o -name '*.[ch]' -print))
NODE_MODULES := tests/node_modules/.package-lock.json

.PHONY: all demo test unit-programs unit system soak sanitized races lint tidy format bench reproduce clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/ruld

$(BUILD)/ruld: $(OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/libruld.a: $(SHARED_OBJECTS)
	$(RM) $@
	$(AR) rcsT $@ $^

$(BUILD)/core/%.o: CFLAGS += $(if $(SANITIZE),,-O3)
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/embedded.o: daemon/embed.sh $(foreach file,$(EMBEDDED),$(lastword $(subst =, ,$(file))))
	@mkdir -p $(@D)
	daemon/embed.sh $(EMBEDDED) >$(@:.o=.c)
	$(COMPILE) -c -o $@ $(@:.o=.c)

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(UNIT_SUPPORT) $(BUILD)/libruld.a
	$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

demo:
	@.ci/need $(BUILD_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(BUILD)/ruld demo

# The plain and the sanitized tests run side by side, and each prints when it has finished.
test:
	@.ci/need $(BUILD_PACKAGES) $(TEST_PACKAGES) nodejs npm
	@$(MAKE) --no-print-directory -j$(JOBS) all unit-programs $(BUILD)/faults.so $(NODE_MODULES)
	@$(MAKE) --no-print-directory -j$(JOBS) $(SANITIZED) all unit-programs
	@echo "Running the tests, which takes some minutes."
	@$(MAKE) --no-print-directory -j$(JOBS) --output-sync=target unit system sanitized

unit-programs: $(UNIT_TESTS)

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

SYSTEM_TESTS ?= $(wildcard tests/system/*.test.mjs tests/browser/*.test.mjs)
system: $(BUILD)/ruld $(BUILD)/faults.so $(NODE_MODULES)
	RULD=$(abspath $(BUILD)/ruld) node --test $(SYSTEM_TESTS)

soak:
	@KILLS=200 $(MAKE) --no-print-directory system SYSTEM_TESTS=tests/system/soak.test.mjs

$(BUILD)/faults.so: tests/system/faults.c
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<

# The same tests, on a build with sanitizers. They take their fixtures from the plain build.
with_sanitizers = BUILD=$(BUILD)/$(1) CFLAGS='-O2 -g1' \
	SANITIZE='-fsanitize=$(2) -fno-sanitize-recover=all'
COMMA := ,
SANITIZED := $(call with_sanitizers,sanitized,address$(COMMA)undefined)
SANITIZED_ENVIRONMENT := G_SLICE=always-malloc RULD_SANITIZED=1 RULD_TRAINER=$(abspath $(BUILD)/ruld)

sanitized: $(BUILD)/ruld $(BUILD)/faults.so
	@$(SANITIZED_ENVIRONMENT) $(MAKE) --no-print-directory $(SANITIZED) unit system

races: $(BUILD)/ruld $(BUILD)/faults.so
	@$(SANITIZED_ENVIRONMENT) TSAN_OPTIONS=halt_on_error=1 \
		$(MAKE) --no-print-directory $(call with_sanitizers,races,thread) unit system

lint:
	@.ci/need $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES) nodejs npm
	clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) --no-print-directory -j$(JOBS) tidy $(NODE_MODULES) $(RUFF)
	tests/node_modules/.bin/eslint --config tests/eslint.config.mjs .
	tests/node_modules/.bin/tsc --project web
	$(RUFF) check --no-cache tests
	$(RUFF) format --no-cache --check tests

TIDY_FILES ?= $(filter %.c,$(C_FILES))
tidy: $(TIDY_FILES:%.c=$(BUILD)/%.tidy)

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(LANGUAGE) >$@ 2>&1 || { cat $@; exit 1; }

format:
	clang-format -i $(C_FILES)

# ONNX Runtime, PyTorch and ruff are not in Debian 12, so they come from conda-forge.
PEERS ?= $(BUILD)/peers
$(PEERS)/bin/python:
	micromamba create -y -q -p $(abspath $(PEERS)) -c conda-forge python=3.11 pytorch-cpu \
		onnxruntime onnx safetensors numpy

RUFF ?= $(or $(shell command -v ruff),$(BUILD)/ruff/bin/ruff)
$(BUILD)/ruff/bin/ruff:
	micromamba create -y -q -p $(abspath $(BUILD)/ruff) -c conda-forge ruff=0.16.9

bench: $(PEERS)/bin/python
	@.ci/need $(BUILD_PACKAGES) $(TEST_PACKAGES) nodejs npm victoria-metrics influxdb
	@$(MAKE) --no-print-directory -j$(JOBS) all $(NODE_MODULES) \
		$(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
	RULD=$(abspath $(BUILD)/ruld) PYTHON=$(abspath $<) node tests/bench/run.mjs $(PARTS)

$(BUILD)/tests/bench/%: $(BUILD)/tests/bench/%.o $(BUILD)/libruld.a
	$(LINK) -o $@ $^ $(LDLIBS)

reproduce: $(BUILD)/ruld $(NODE_MODULES)
	RULD=$(abspath $<) node tests/bench/reproduce.mjs

$(NODE_MODULES): tests/package-lock.json
	cd tests && npm ci --no-audit --no-fund

clean:
	$(RM) -r $(BUILD)

include systemd/install.mk tests/fuzz/fuzz.mk

-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/*/*.d)
