#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# trace_events! at compile time: its errors, generated declarations, and the code of a call site.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

tests=$TOP/tools/testing/trace_events
work=/lab/out/$KERNEL_NAME/macro
properties=$work/properties
scratch_module "$work" generated

# GCC would say that the generated files are too large for that warning.
build() { scripts/lab/kbuild -s M="$work" KCFLAGS=-Wno-misleading-indentation "$@"; }

# Each line with an error has a comment with a part of its message, and no other line has one.
compile_fail() {
	local line message
	cp "$tests/compile_fail/$1.rs" "$work/generated_main.rs"
	! build KRUSTFLAGS=--error-format=short generated_main.o 2>"$work/errors" || fail "it compiled"
	cat "$work/errors"
	diff <(grep -n ' //~ ' "$work/generated_main.rs" | cut -d : -f 1) \
		<(sed -nE 's/^[^ ]*\.rs:([0-9]+):[0-9]+: error.*/\1/p' "$work/errors" | sort -nu)
	while IFS=: read -r line message; do
		grep -E "\.rs:$line:[0-9]+: error" "$work/errors" | grep -qF -- "${message#* //~ }" ||
			fail "line $line: expected '${message#* //~ }'"
	done < <(grep -n ' //~ ' "$work/generated_main.rs")
}

# Every macro of the headers as a field, and every name that an event's own could clash with.
hostile_names() {
	printf '#include "%s"\n' "$TOP/rust/trace_events/shim.h" >"$work/headers.c"
	build KCFLAGS=-dD headers.i
	sed -nE 's/^#define ([a-z][a-z0-9_]*).*/\1/p' "$work/headers.i" | sort -u >"$work/fields"
	grep -oE '\b(register_|unregister_|perf_)?(trace|event)_[a-z0-9_]+ ?[(;]' "$work/headers.i" |
		sed -E 's/^(register_|unregister_|perf_)?(trace|event)_//; s/(_enabled)? ?.$//' | sort -u >"$work/events"
	(($(wc -l <"$work/fields") > 1000)) || fail "found too few macros"
	"$properties" names "$work/fields" "$work/events" >"$work/generated_main.rs"
	quietly build generated_main.trace.o
}

generated_declarations() {
	"$properties" crate "${SEED:-1}" 60 >"$work/generated_main.rs"
	quietly build W=1 modules
	cp "$work/generated.ko" /lab/out/share
	"$properties" text "${SEED:-1}" 60 >/lab/out/share/generated.txt
}

# kbuild_fails MESSAGE LINE...: with these lines for a Kbuild file, the sample fails with MESSAGE.
kbuild_fails() {
	local dir=$work/wrong
	mkdir -p "$dir"
	cp samples/kettle_main.rs "$dir/kettle.rs"
	printf '%s\n' "${@:2}" "include $TOP/rust/trace_events/Makefile.trace_events" >"$dir/Kbuild"
	! scripts/lab/kbuild -s M="$dir" kettle.o 2>"$work/errors" || fail "it compiled"
	grep -F "$1" "$work/errors" || fail "$(<"$work/errors")"
}

wrong_kbuild() {
	kbuild_fails 'list both NAME.o and NAME.trace.o' 'obj-m := kettle.o'
	kbuild_fails 'has the name of its module' 'obj-m := kettle.o' 'kettle-y := kettle.o kettle.trace.o'
}

# Only a watcher replaces a function of the kernel's, and only a crate with probes keeps a list.
plain_header() {
	local header=/lab/out/$KERNEL_NAME/modules/samples/kettle_main.trace.h
	grep -q trace_call__kettle_heat "$header"
	! grep -E '#define trace_|__do_trace_|probe\.h' "$header"
}

# From the start of the function to its return, less the padding and the frame pointer.
call_site() {
	local path
	path=$(llvm-objdump -d --no-show-raw-insn --disassemble-symbols=rs_bench_site \
		"/lab/out/$KERNEL_NAME/modules/test_modules/trace_events_bench.ko" |
		awk '/^ +[0-9a-f]+:/ { if ($2 ~ /^(ret|jmp)/) exit; print $2 }' | grep -v endbr | xargs)
	[[ $path =~ ^nop[lw]?$ ]] || fail "a disabled event runs: $path"
}

check "wrong declarations are refused at their line, with the fix" compile_fail declarations
check "wrong uses are refused at their line" compile_fail types
check "wrong constants are refused at their line" compile_fail constants
check "a wrong Kbuild file is refused, with the fix" wrong_kbuild
check "the sample's C uses only the kernel's public macros" plain_header
check "the property tests build" scripts/lab/host-rustc "$tests/properties.rs" "$properties"
check "generated and damaged declarations are translated or refused" "$properties" check "${SEED:-1}" 1500
check "no accepted name makes the C fail" hostile_names
check "generated declarations compile without a warning" generated_declarations
check "a disabled event is one NOP" call_site
