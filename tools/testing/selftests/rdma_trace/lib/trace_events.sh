# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of trace_events! share.

# fire FILE [TEXT]: has trace_events_test fire the events behind one of its debugfs files.
fire() { echo "${2:-1}" >"$DEBUGFS/trace_events_test/$1"; }

# test_state KEY
test_state() { values "$1" <"$DEBUGFS/trace_events_test/state"; }

# format_fields SYSTEM/EVENT: the name, type, offset, size and sign of each field.
format_fields() { grep 'field:' "$TRACEFS/events/$1/format"; }

# tool_text: from trace-cmd's or perf's report, "EVENT: TEXT" for each event.
tool_text() { sed -nE 's/^.* [0-9]+\.[0-9]+: +([0-9]+ +)?([a-z_-]+:)?([a-z_]+): +/\3: /p'; }

# record_with TOOL SYSTEM... -- COMMAND...: prints tool_text of what trace-cmd or perf records.
record_with() {
	local tool=$1 events=()
	for (( ; $# > 1; )); do
		shift
		[[ $1 != -- ]] || break
		events+=(-e "$1")
	done
	shift
	if [[ $tool == perf ]]; then
		perf record -q -a -B --no-bpf-event --synth=no -o perf.data "${events[@]}" -- "$@" >&2
		perf script -i perf.data
	else
		trace-cmd record -q -B recorder -o trace.dat "${events[@]}" "$@" >&2
		trace-cmd report trace.dat
	fi | tool_text
}
