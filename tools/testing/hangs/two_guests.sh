#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An untraced ib_send_lat between two guests, whose kernels and clocks are their own, is made to hang.
# shellcheck disable=SC2317 # the functions are called by name
set -uo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
# shellcheck source=tools/testing/storage/hosts.sh
. /lab/src/tools/testing/storage/hosts.sh

PROGRAM=(nice -n 19 ib_send_lat --CPU-freq --gid-index 1 --size 4096 --duration 300 --margin 1)
packets() { cat /sys/class/infiniband/wire/ports/1/hw_counters/sent_pkts; }

hang() {
	local before server answer
	server=$(on_server "${PROGRAM[*]} >/dev/null 2>&1 & wait_for 20 tcp_listening 18515; echo \$!")
	defer on_server "kill -KILL $server || true"
	before=$(packets)
	"${PROGRAM[@]}" "$SERVER" >/dev/null 2>&1 &
	defer kill -KILL $!
	has_moved() { (($(packets) > before + 100)); }
	wait_for 60 has_moved
	case $1 in
	stopped) on_server kill -STOP "$server" && answer="\[$server\] on peer is stopped; 1 other" ;;
	killed) on_server kill -KILL "$server" && answer='^The process on peer that owned' ;;
	outwards)
		tc qdisc add dev eth0 root netem loss 100%
		defer tc qdisc delete dev eth0 root
		answer='from [^ ]+ on guest .* do not reach [^ ]+ on peer'
		;;
	esac
	recorded "$1" sleep 2.5
	rdma-trace report --json "$1"{,-server}.dat | jq -r 'select(.type == "finding" and .id == 1).summary' | tee said
	assert_grep "$answer" said
}

rdma_link wire rxe eth0
run_cases hang:{stopped,killed,outwards}
