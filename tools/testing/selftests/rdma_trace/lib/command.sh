# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running rdma-trace, and reading its JSON.

declare -gA COMMANDS=()

# Loads the module for the command to use, on a kernel that has it.
command_setup() {
	defer unload rdma_trace
	if [[ ${VARIANT:-} != no-module ]] && modinfo -n rdma_trace &>/dev/null; then
		modprobe rdma_trace
	fi
}

# start_command NAME ARGUMENT...: in the background, into NAME.out and NAME.err, once it traces.
start_command() {
	local name=$1
	shift
	: >"$name.err"
	spawn rdma-trace "$@" >"$name.out" 2>"$name.err"
	COMMANDS[$name]=$!
	wait_for 60 command_ready "$name"
}

command_ready() {
	local ready='rdma-trace: (tracing|recording|serving|watching) '
	[[ ! $(<"$1.err") =~ $ready ]] || return 0
	kill -0 "${COMMANDS[$1]}" || fail "$1 ended: $(<"$1.err")"
	return 1
}

# stop_command NAME...: as Ctrl-C does.
stop_command() {
	local name
	for name; do kill -INT "${COMMANDS[$name]}"; done
	for name; do wait "${COMMANDS[$name]}" || fail "$name failed: $(<"$name.err")"; done
}

# start_recording NAME [OPTION...]: into NAME.dat.
start_recording() { start_command "$1" record -o "$1.dat" "${@:2}"; }

# report_on NAME: from NAME.dat to NAME.json.
report_on() { rdma-trace report --json "$1.dat" >"$1.json"; }

# samples NAME: the samples of NAME.dat, as JSON.
samples() {
	rdma-trace trace -i "$1.dat" --json ftrace:print 2>/dev/null |
		jq -j '.fields.buf // empty | capture("^rdma-trace sample [0-9/]+ (?<part>.*)").part'
}

# pick TYPE FILTER FILE: jq's FILTER on each line of that type.
pick() { jq -r "select(.type == \"$1\") | $2" "$3"; }

# assert_findings FILE "KIND PLACE"...: these, in this order, and no others.
assert_findings() { assert_picked "$1" '"\(.kind) \(.points_at)"' "${@:2}"; }

# assert_incidents FILE "REASON PLACE"...: the same of the roots alone.
assert_incidents() { assert_picked "$1" 'select(.caused_by == null) | "\(.reason) \(.points_at)"' "${@:2}"; }

assert_picked() {
	[[ $(pick finding "$2" "$1") == "$(printf '%s\n' "${@:3}")" ]] ||
		fail "$1 should find '${*:3}', but has: $(grep -E '"type":"(finding|summary)"' "$1")"
}

# operations NAME KIND OPERATION: how many of those the profiles of NAME.json have, and their bytes.
operations() {
	pick profile "select(.connection.kind == \"$2\") | .groups[] | select(.by == \"operation\" and .name == \"$3\") |
		\"\\(.count) \\(.bytes)\"" "$1.json"
}

our_instances() { compgen -G "$TRACEFS/instances/rdma-trace-*" | wc -l || true; }

# The RPC client has this many writes that await a reply, or more.
writes_pending() { (($(cat "$DEBUGFS"/sunrpc/rpc_clnt/*/tasks | grep -c ' WRITE .*q:xprt_pending') >= $1)); }

# slow_path ADDRESS [DELAY]: delays what w0 sends to that address, and nothing else on the wire.
slow_path() {
	tc -batch - <<-END
		qdisc add dev w0 root handle 1: prio bands 4
		qdisc add dev w0 parent 1:4 netem delay ${2:-20ms}
		filter add dev w0 parent 1: protocol ip u32 match ip dst $1 flowid 1:4
	END
}
