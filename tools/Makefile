# SPDX-License-Identifier: GPL-2.0
#
# The command and the verbs tracer. $(O) gets the layout of an installation: bin/ and lib/.

O ?= $(CURDIR)/target/stage
PREFIX ?= /usr/local
CARGO ?= cargo
export CARGO_TARGET_DIR ?= $(CURDIR)/target

out := $(abspath $(O))
library := lib/rdma-trace/librdma_trace_verbs.so
flags := --release --locked $(if $(findstring s,$(firstword -$(MAKEFLAGS))),--quiet)

# Cargo's messages are the only place that says where a build script left its product.
all:
	@mkdir -p '$(out)/bin' '$(out)/$(dir $(library))'
	$(CARGO) build $(flags) -p rdma-trace --message-format=json-render-diagnostics \
		>'$(out)/cargo.json'
	@install -C "$$(sed -n 's/.*"executable":"\([^"]*\/rdma-trace\)".*/\1/p' '$(out)/cargo.json')" \
		'$(out)/bin/rdma-trace'
	@install -C -m 644 "$$(sed -n 's/.*"VERBS_LIBRARY","\([^"]*\)".*/\1/p' '$(out)/cargo.json')" \
		'$(out)/$(library)'

tests:
	$(CARGO) test $(flags) --workspace --no-run

check:
	$(CARGO) test $(flags) --workspace --no-fail-fast -- --include-ignored

# The tests that need only Rust and a C compiler, in the build that is quickest to redo.
quick-check:
	$(CARGO) test $(filter-out --release,$(flags)) --workspace --no-fail-fast

# rustfmt does not find the modules that the registry's macro declares.
lint: licenses
	$(CARGO) fmt --all --check
	rustfmt --check --edition 2021 analysis/src/subsystems/*/mod.rs
	$(CARGO) clippy $(flags) --workspace --all-targets -- -D warnings

licenses:
	CARGO='$(CARGO)' ./check-licenses

# Under sudo there is often no cargo, so what is built already is installed as it is.
install: $(if $(shell command -v $(CARGO)),all)
	@test -x '$(out)/bin/rdma-trace' || \
		{ echo 'cargo is not on PATH: run "make -C tools" as yourself first' >&2; exit 1; }
	../packaging/install-tools '$(out)' '$(DESTDIR)$(PREFIX)'

clean:
	$(CARGO) clean
	rm -f '$(out)/bin/rdma-trace' '$(out)/$(library)' '$(out)/cargo.json'

.PHONY: all tests check quick-check lint licenses install clean
