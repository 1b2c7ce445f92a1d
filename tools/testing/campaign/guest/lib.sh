# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The selftests' lib, and what the campaign adds to it.

CAMPAIGN=${BASH_SOURCE[0]%/guest/*}
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. "$CAMPAIGN/../selftests/rdma_trace/lib.sh"

# nap MILLISECONDS: starting sleep would take longer than a short pause.
nap() {
	local seconds
	[[ -n ${SILENCE:-} ]] || exec {SILENCE}<> <(:)
	printf -v seconds %d.%03d $(($1 / 1000)) $(($1 % 1000))
	read -r -t "$seconds" -u "$SILENCE" || true
}

# within MILLISECONDS COMMAND...: returns whether it succeeded in time. Counting the pauses, rather
# than reading the clock, leaves out the time in which the host did not run the guest.
within() {
	local left
	for ((left = $1; left > 0; left -= 50)); do
		! "${@:2}" || return 0
		nap 50
	done
	"${@:2}"
}

# The selftests' function, without a process for each pause.
wait_for() { within $(($1 * 1000)) "${@:2}" || fail "gave up waiting for: ${*:2}"; }

has_ended() { ! kill -0 "$1" 2>/dev/null; }

# has_text FILE TEXT
has_text() { [[ -f $1 && $(<"$1") == *"$2"* ]]; }

# journal EVENT [KEY=VALUE]...: src/account.rs lists the events.
journal() { echo "$EPOCHREALTIME $*" >>journal; }

# On two guests, this file names the run that the far one is to join.
# shellcheck disable=SC2034 # for those who source this
CURRENT_RUN=/lab/share/campaign/current

# Prints what would spoil the next run.
leftovers() {
	local left=(/sys/class/{infiniband/*,net/w[01],nvme/*} /sys/module/rd[s] /run/netns/* "$TRACEFS"/instances/*
		/sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma /sys/kernel/config/nullb/*/)
	echo "${left[*]}"
}

is_clean() { [[ -z $(leftovers) ]]; }

prepare_guest() {
	# These shorten each run by seconds: tracefs and the devices wait for many grace periods, and
	# libibverbs loads every provider that is listed.
	echo 1 >/sys/kernel/rcu_expedited
	find /etc/libibverbs.d -type f ! -name rxe.driver -delete
	modprobe -a ib_uverbs rdma_ucm rdma_rxe sch_netem nfsd rpcrdma nfsv4
	[[ ! -e /sys/class/net/eth0 ]] || ip address flush dev eth0
}
