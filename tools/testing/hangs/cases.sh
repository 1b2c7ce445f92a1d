#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cases.sh [JOB:FAULT...]: makes untraced jobs hang on several hosts, records each host only then,
# and prints TAP on whether the report names the culprit. The recordings stay in /lab/share/hangs.
# shellcheck disable=SC2317 # the functions are called by name
set -uo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
# shellcheck source=tools/testing/hangs/cluster.sh
. /lab/src/tools/testing/hangs/cluster.sh
SHARE=/lab/share/hangs

packets() { on "$1" cat "/sys/class/infiniband/rxe$1/ports/1/hw_counters/sent_pkts"; }
has_moved() { (($(packets "$1") > $2)); }

# Each job takes a fault. It sets HOSTS, the node VICTIM that the fault is put on, and its process PID.
write_bw() { perftest ib_write_bw --tx-depth 4; suffer write_bw "$1"; }
send_lat() { perftest ib_send_lat; suffer send_lat "$1"; }
read_lat() { perftest ib_read_lat; suffer read_lat "$1"; }
ring() { mpi_ring 0; suffer ring "$1"; }
computing_ring() { mpi_ring 30; suffer computing_ring "$1"; }

# launch HOST COMMAND...: in the background, as $!.
launch() {
	entry_to "$1"
	"${ENTER[@]}" nice -n 19 "${@:2}" >"job$1.out" 2>&1 &
	defer kill -KILL $!
}

perftest() {
	local options=(--CPU-freq --gid-index 1 --size 4096 --duration 300 --margin 1) before
	HOSTS=(1 2) VICTIM=2 before=$(packets 1)
	launch 2 "$@" "${options[@]}" --ib-dev rxe2
	PID=$!
	listens() { [[ -n $(on 2 ss -Hltn) ]]; }
	wait_for 30 listens
	launch 1 "$@" "${options[@]}" --ib-dev rxe1 "$(address 2)"
	wait_for 30 has_moved 1 $((before + 200))
}

# mpi_ring SECONDS
mpi_ring() {
	HOSTS=(1 2 3 4) VICTIM=3
	local ranks=()
	mpi_run 4 "$SHARE/ring" 4096 "$1"
	has_begun() { (($(grep -c '^rank' job.out) == 4)) || { kill -0 "$LAUNCHER" && return 1; } || fail "$(head -n 5 job.out)"; }
	wait_for 120 has_begun
	mapfile -t ranks < <(awk '/^rank/ { print $2, $4 }' job.out | sort | cut -d ' ' -f 2)
	defer kill -KILL "${ranks[@]}"
	renice -n 19 "${ranks[@]}" >/dev/null
	PID=${ranks[VICTIM - 1]}
	sleep 2
	# A launcher that notices a rank's death ends the job, which then does not hang.
	kill -STOP "$LAUNCHER"
}

fault_none() { :; }
fault_stopped() { kill -STOP "$PID"; }
fault_killed() { kill -KILL "$PID"; }

fault_cut() {
	fault_inwards
	fault_outwards
}

# drop DEVICE MASK WHERE...: IP packets that leave it are lost if their length has that mask's bits. ARP goes on.
drop() {
	"${@:3}" tc -batch - <<-END
		qdisc add dev $1 root handle 1: prio bands 4
		qdisc add dev $1 parent 1:4 netem loss 100%
		filter add dev $1 parent 1: protocol ip u32 match u16 $2 $2 at 2 flowid 1:4
	END
	defer "${@:3}" tc qdisc delete dev "$1" root
}

fault_inwards() { drop "port$VICTIM" 0 router; }
fault_outwards() { drop "eth$VICTIM" 0 on "$VICTIM"; }
fault_large() { drop "port$VICTIM" 0x400 router; }

# What the first finding must say of each fault.
answer() {
	local node=node$VICTIM
	! is_shared || node='node.'
	local end="[^ ]+ on $node \(QP rxe$VICTIM/[0-9]+\)"
	local from="from $end do not reach" to="do not reach $end"
	case $1 in
	stopped) echo "^[^ ]+\[$PID\] on $node is stopped; $((${#HOSTS[@]} - 1)) other" ;;
	killed) echo "^The process on $node that owned QP rxe$VICTIM/" ;;
	outwards) echo "$from" ;;
	inwards | large) echo "$to" ;;
	cut) echo "$from|$to" ;;
	esac
}

# suffer JOB FAULT
suffer() {
	local fault=$2 directory=$SHARE/$1-$2
	"fault_$fault"
	sleep 1
	rm -rf "$directory"
	start_recorders "$directory" "${HOSTS[@]}"
	sleep 3
	stop_recorders
	rdma-trace report --json "$directory" >report.json
	jq -r 'select(.type == "finding" or .type == "note").summary' report.json | sed -n 1p | tee said
	if [[ $fault == none ]]; then
		assert_findings report.json
	else
		assert_grep "$(answer "$fault")" said
	fi
}

CASES=(ring:{stopped,killed,cut,large,inwards,outwards,none} computing_ring:none
	write_bw:{killed,cut,large,inwards,outwards,none} send_lat:{stopped,killed,large,outwards} read_lat:outwards)
find /etc/libibverbs.d -type f ! -name rxe.driver -delete
cluster 4
run_cases "${@:-${CASES[@]}}"
