#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a kernel without tracing, callers of trace_events! compile unchanged, and to nothing.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

# The smallest kernel with Rust. Only what a module is compiled against is built.
out=/lab/out/$KERNEL_NAME/no-tracing
kmake() { make -s -j"$(nproc)" -C /lab/linux O="$out" LLVM=1 "$@"; }

prepare() {
	mkdir -p "$out"
	printf 'CONFIG_%s=y\n' 64BIT MODULES RUST JUMP_LABEL DEBUG_FS >"$out/wanted"
	kmake KCONFIG_ALLCONFIG="$out/wanted" allnoconfig
	grep -x CONFIG_RUST=y "$out/.config"
	! grep CONFIG_TRACEPOINTS=y "$out/.config" || fail "tracing is on"
	kmake modules_prepare
}

# compiles_to_nothing DIR OBJECT WORD: WORD is in the events' values, and nowhere else.
compiles_to_nothing() {
	mkdir -p "$out/$1"
	quietly make -s -C "$out" LLVM=1 W=1 M="$TOP/$1" MO="$out/$1" "$2.o" "$2.trace.o"
	! llvm-nm "$out/$1/$2"{,.trace}.o | grep -E 'rust_trace|tracepoint' || fail "tracing is left"
	! grep -aq "$3" "$out/$1/$2.o" || fail "an argument is left"
}

check "a kernel without tracing is prepared" prepare
check "the sample compiles to nothing" compiles_to_nothing samples kettle_main kitchen
check "every feature compiles to nothing" \
	compiles_to_nothing tools/testing/selftests/rdma_trace/test_modules trace_events/main 'Some times print'
