# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the checks share. A check is a script that runs on the host and prints TAP lines.

set -uo pipefail
TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
cd "$TOP" || exit
# shellcheck disable=SC2034 # for those who source this
TEST_D=tools/testing/selftests/rdma_trace/test.d

# in_lab: from the top of a check, runs the rest of it in the lab root, with the kernel built.
in_lab() {
	[[ -n ${KERNEL_NAME:-} ]] || exec scripts/lab/run --kernel bash "tools/testing/checks/${0##*/}"
}

# check DESCRIPTION COMMAND...: the command's output is shown only if it fails. A function stops
# at its first failing command.
check() {
	local description=$1 log status
	shift
	log=$(mktemp)
	(
		set -e
		"$@"
	) >"$log" 2>&1
	status=$?
	if ((status == 0)); then
		echo "ok - $description"
	else
		tail -n "${LOG_LINES:-60}" "$log" | sed 's/^/# /'
		echo "not ok - $description"
	fi
	rm -f "$log"
}

fail() { echo "$*"; return 1; }

# quietly COMMAND...: fails if it prints anything, as a compiler does for a warning.
quietly() {
	local output status=0
	output=$("$@" 2>&1) || status=$?
	[[ $status == 0 && -z $output ]] || fail "$output"
}

# in_guest [SETTING=value]... <SCRIPT
in_guest() {
	local script status=0
	script=$(mktemp)
	cat >"$script"
	env WITHOUT=tools "$@" scripts/lab/vm "$script" || status=$?
	rm -f "$script"
	return "$status"
}

# scratch_module DIR NAME: in the lab, a Kbuild in DIR for the crate NAME_main.rs.
scratch_module() {
	mkdir -p "$1"
	printf '%s\n' "obj-m := $2.o" "$2-y := $2_main.o $2_main.trace.o" \
		"include $TOP/rust/trace_events/Makefile.trace_events" >"$1/Kbuild"
}
