# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317 # the functions are called by name
# A run on two guests. The far one loads the same plan, and calls what the near one asks for. They
# talk through the run's directory, as the wire is what fails.

CALLS=${results:?}/far
CALL=0

# remote COMMAND...: runs a program or a function in the far guest, with its output and its status.
remote() {
	local call=$CALLS/$((${EPOCHREALTIME/./}))
	printf '%q ' "$@" >"$call.command"
	echo "$call" >>"$CALLS/list"
	within 40000 test -s "$call.status" || fail "the far guest did not finish: $*"
	printf '%s' "$(<"$call.output")"
	return "$(<"$call.status")"
}

serve_calls() {
	local calls call
	until [[ -e $CALLS/over ]]; do
		mapfile -t calls <"$CALLS/list"
		for call in "${calls[@]:CALL}"; do
			CALL=$((CALL + 1))
			eval "$(<"$call.command")" >"$call.output" && echo 0 >"$call.status" || echo $? >"$call.status"
		done
		nap 30
	done
}

# Each guest's end of the wire is made anew for a run, on the interface that joins the two.
make_end() {
	ip link set eth0 mtu "$MTU"
	ip link add "${NETDEV[$1]}" link eth0 address "${MAC[$1]}" mtu "$MTU" type macvlan
	defer ip link delete "${NETDEV[$1]}"
	raise_end "$1" "$2"
}

# Makes these functions of the near guest's run in the far one.
send_far() {
	local name
	for name; do
		eval "$name() { remote $name \"\$@\"; }"
	done
}

be_near() {
	mkdir "$CALLS"
	: >"$CALLS/list"
	echo "$results" >"$CURRENT_RUN"
	defer await_far
	far() { remote "$@"; }
	wire_in_one_namespace() { far_wire; }
	far_wire() {
		make_end near far
		far make_end far near
	}
	send_far start_peer peer_kill peer_stop peer_continue peer_restart peer_threads
	[[ $FAULT_VARIANT != far ]] || send_far fault_setup fault_begin fault_end
}

await_far() {
	: >"$CALLS/over"
	within 8000 test -e "$CALLS/clean" || : >"$CURRENT_RUN.spoiled"
}
