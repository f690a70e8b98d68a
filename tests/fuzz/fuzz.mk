# `make fuzz` runs each target for FUZZ_SECONDS. The seeds are what the system tests send and write.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= table json lines settings spec model
FUZZ := $(BUILD)/fuzz
SEEDING_TESTS := $(patsubst %,tests/system/%.test.mjs,api lives import influx mqtt hme access)

.PHONY: fuzz fuzzer

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzzer:
	@.ci/need $(BUILD_PACKAGES) $(TEST_PACKAGES) nodejs npm clang libclang-rt-dev
	@$(MAKE) --no-print-directory -j$(JOBS) CC=clang BUILD=$(FUZZ) CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		$(FUZZ)/fuzzer

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/targets.o $(BUILD)/libruld.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(FUZZ)/seeds:
	mkdir -p $@
	RULD_SEEDS=$(abspath $@) $(MAKE) --no-print-directory system SYSTEM_TESTS='$(SEEDING_TESTS)' >/dev/null
	cp conf/*.conf conf/hme/*.json $@

fuzz-%: fuzzer | $(FUZZ)/seeds
	@mkdir -p $(FUZZ)/corpus-$*
	FUZZ_TARGET=$* G_SLICE=always-malloc $(FUZZ)/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-max_len=$(if $(filter model,$*),262144,4096) -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus-$* $(FUZZ)/seeds
