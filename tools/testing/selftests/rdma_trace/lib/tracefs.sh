# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Events in tracefs, and rdma_trace's two debugfs files.

TRACEFS=/sys/kernel/tracing
DEBUGFS=/sys/kernel/debug

# The instance that the functions below work on.
TRACE=$TRACEFS

# Gives the test an instance of its own, with one clock for all CPUs.
# shellcheck disable=SC2120 # the name is optional
new_instance() {
	TRACE=$TRACEFS/instances/${1:-selftest}
	# One that a failed test could not remove must not fail this one.
	[[ ! -d $TRACE ]] || rmdir "$TRACE"
	mkdir "$TRACE"
	defer rmdir "$TRACE"
	echo mono >"$TRACE/trace_clock"
	echo 4096 >"$TRACE/buffer_size_kb"
}

# load_module NAME [PARAMETER...]: for the length of the test.
load_module() {
	modprobe "$@"
	defer rmmod "$1"
}

# unload MODULE: retries while the kernel is still letting go of it.
unload() { [[ ! -d /sys/module/$1 ]] || wait_for 60 rmmod "$1" 2>/dev/null; }

# unload_stack MODULE: with all that uses it.
unload_stack() {
	local holder
	for holder in "/sys/module/$1/holders/"*; do
		[[ ! -e $holder ]] || unload_stack "${holder##*/}"
	done
	unload "$1"
}

# enable_events [SYSTEM:]EVENT...
enable_events() {
	local event
	for event; do
		echo "$event" >>"$TRACE/set_event" || fail "cannot enable $event"
	done
}

disable_events() { enable_events "${@/#/!}"; }

clear_trace() { : >"$TRACE/trace"; }

# save_trace FILE: one line for each event, as "SECONDS EVENT: TEXT". Lost events fail the test.
save_trace() {
	cat "$TRACE"/per_cpu/cpu*/stats | awk '/overrun|dropped/ && $NF { exit 1 }' ||
		fail "the ring buffer lost events"
	sed -nE 's/^.*\[[0-9]{3}\] [^ ]+ +([0-9]+\.[0-9]+): /\1 /p' "$TRACE/trace" >"$1"
}

# event_text EVENT FILE: the text of each such event in a saved trace.
event_text() { sed -nE "s/^[0-9.]+ $1: //p" "$2"; }

# count_events EVENT FILE
count_events() { grep -cE "^[0-9.]+ $1: " "$2" || true; }

# traced REGEX [COUNT]: whether the buffer has that many matching lines yet. For wait_for.
traced() { (($(grep -cE -- "$1" "$TRACE/trace") >= ${2:-1})); }

# values KEY: from each line of the input, what follows "KEY=".
values() { sed -nE "s/^(.* )?$1=([^ ]*).*/\2/p"; }

# hook_state SOURCE HOOK
hook_state() { awk -v s="$1" -v h="$2" '$1 == s && $2 == h { print $3 }' "$DEBUGFS/rdma_trace/hooks"; }

# source_states SOURCE: the distinct states of its hooks, on one line.
source_states() { awk -v s="$1" '$1 == s { print $3 }' "$DEBUGFS/rdma_trace/hooks" | sort -u | xargs; }

# counter SOURCE.NAME
counter() { awk -v name="$1" '$1 == name { print $2 }' "$DEBUGFS/rdma_trace/stats"; }

# counter_is SOURCE.NAME VALUE: for wait_for.
counter_is() { [[ $(counter "$1") == "$2" ]]; }
