#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Uses trace_events! away from the checkout, with the commands that the manual gives.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export RDMA_TRACE=$TOP KDIR=$KERNEL_TREE

# manual FIRST-WORDS: the command of the how-to that starts so.
manual() { grep -E "^    $1" Documentation/howto-events.rst | sed "s/^ *//"; }
copy=$(manual 'cp -r') build=$(manual 'make -C .* modules$') document=$(manual 'make -C .*DOC=y')
analyse=$(manual '"[$]RDMA_TRACE/scripts/rust-analyzer')

follow_the_manual() {
	cd "$work"
	eval "$copy"
	cd kettle
	eval "$build"
	cp kettle.ko /lab/out/share
}

# compiles STEPS: building again runs these steps, among those that compile.
compiles() {
	local steps
	steps=$(eval "$build" | awk '$1 ~ /^(RUSTC|CC)$/ && $NF !~ /\.mod\.o$/ { print $NF }' | xargs)
	[[ $steps == "$1" ]] || fail "compiled '$steps', expected '$1'"
}

incremental() {
	cd "$work/kettle"
	[[ $(eval "$build" | grep -cv '^make') == 0 ]] || fail "a second make did something"
	sed -i 's/= 40 +/= 41 +/' kettle_main.rs
	compiles kettle_main.o
	sed -i 's/= 41 +/= 40 +/; s/{celsius} C/{celsius} degrees/' kettle_main.rs
	compiles "kettle_main.o kettle_main.trace.o"
	grep -qaF '%u degrees' kettle.ko
	sed -i 's/{celsius} degrees/{celsius} C/' kettle_main.rs
}

documented() {
	cd "$work/kettle"
	quietly eval "$document -s"
	grep -q 'The water was heated' rustdoc/kettle_main/fn.kettle_heat.html
	grep -q 'Declares trace events' rustdoc/trace_events/macro.trace_events.html
}

# Only by expanding the macro can it know the type of the field, and so find the mistake.
analysed() {
	cd "$work/kettle"
	eval "$analyse"
	echo 'fn wrong(heat: KettleHeat<'"'"'_>) -> Phase { heat.celsius }' >>kettle_main.rs
	jq '.crates[] |= (.is_workspace_member = (.display_name == "kettle_main"))' rust-project.json >project
	mv project rust-project.json
	rust-analyzer diagnostics . 2>&1 | tr '\r\b' '\n' | grep -E '^ *Error|RustcHardError' >"$work/errors" || true
	sed -i '$d' kettle_main.rs
	cat "$work/errors"
	grep -q 'expected Phase, found u32' "$work/errors"
}

second_module() {
	cd "$work/kettle"
	sed 's/kettle/urn/g; s/Kettle/Urn/g' kettle_main.rs >urn_main.rs
	sed -i 's/kettle/urn/g' Kbuild
	eval "$build"
	cp urn.ko /lab/out/share
}

# An importer whose fields differ from the exporter's would misread them.
wrong_import() {
	local modules=tools/testing/selftests/rdma_trace/test_modules
	scratch_module "$work/kettle" importer
	sed 's/rs_test_bare: Bare { value: u32 }/rs_test_bare: Bare { value: c_uint }/' \
		"$modules/trace_events_user/user.rs" >"$work/kettle/importer_main.rs"
	! scripts/lab/kbuild M="$work/kettle" modules \
		KBUILD_EXTRA_SYMBOLS="/lab/out/$KERNEL_NAME/modules/test_modules/Module.symvers" 2>"$work/errors" ||
		fail "it linked"
	cat "$work/errors"
	[[ $(grep -c 'undefined' "$work/errors") == 2 ]] && grep -q 'rs_test_bare_tp__probe' "$work/errors"
}

reference_is_current() {
	scripts/event-reference "$work/events.rst"
	diff -u Documentation/events.rst "$work/events.rst" || fail "run: make reference"
}

check "a copy of the sample builds as the manual says" follow_the_manual
check "a second make does nothing, and only a changed declaration rebuilds the shim" incremental
check "rustdoc documents the events" documented
check "rust-analyzer sees through the macro" analysed
check "a renamed copy builds" second_module
check "a module that imports an event with other fields does not link" wrong_import
check "the event reference is that of the declarations" reference_is_current
