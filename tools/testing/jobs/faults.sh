# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317,SC2034
# The faults. Each is put on the node VICTIM, whose rank is the process PID, with a STRENGTH from 0 to 2.

choose() { echo "${*:STRENGTH + 1:1}"; }

# work NODE FACTOR READS FAULTS
work() {
	echo "${*:2}" >"$JOB/work.$(($1 - 1))"
	kill -USR1 "${RANKS[$1 - 1]}"
}

change_work() {
	work "$@"
	defer work "$1" 1 0 0
}

fault_none() { :; }

fault_quiet() {
	local n
	for ((n = 1; n <= NODES; n++)); do
		change_work "$n" "$(choose 3 5 10)" 0 0
	done
}

fault_compute() { change_work "$VICTIM" "$(choose 1.8 3 6)" 0 0; }
fault_disk() { change_work "$VICTIM" 1 "$(choose 8 16 40)" 0; }
fault_paging() { change_work "$VICTIM" 1 0 "$(choose 8 16 40)"; }

fault_throttle() {
	local cgroup=/sys/fs/cgroup/rank
	mkdir -p "$cgroup"
	echo "$(choose 15000 8000 2000) 100000" >"$cgroup/cpu.max"
	echo "$PID" >"$cgroup/cgroup.procs"
	free() { echo max >/sys/fs/cgroup/rank/cpu.max && echo "$PID" >/sys/fs/cgroup/cgroup.procs; }
	defer free
}

# Others that want its processor, and have a better claim to it.
fault_hog() {
	local n
	for ((n = 0; n < $(choose 1 2 3); n++)); do
		spawn taskset 2 sh -c 'while :; do :; done'
	done
	taskset -p 2 "$PID" >/dev/null
	renice -n 8 "$PID" >/dev/null
	defer taskset -p 3 "$PID"
	defer renice -n 0 "$PID"
}

# shape QDISC OPTION...: each interface has a netem that does nothing, as one that gets or loses its root
# discipline refuses packets for a moment.
shape() {
	on "$VICTIM" tc qdisc change dev "eth$VICTIM" root netem "$@"
	defer on "$VICTIM" tc qdisc change dev "eth$VICTIM" root netem delay 0ms rate 0 loss 0%
}

fault_delay() { shape delay "$(choose 20ms 40ms 100ms)"; }
fault_loss() { shape loss "$(choose 2% 4% 8%)"; }
fault_rate() { shape rate "$(choose 1mbit 600kbit 300kbit)"; }

fault_inwards() {
	router tc qdisc change dev "port$VICTIM" root netem delay "$(choose 20ms 40ms 100ms)"
	defer router tc qdisc change dev "port$VICTIM" root netem delay 0ms
}

fault_neighbour() {
	local WRAPPER=()
	shape rate "$(choose 16mbit 8mbit 4mbit)"
	perftest "$VICTIM" $((VICTIM % NODES + 1)) ib_write_bw --size 16384 --tx-depth 4
}
