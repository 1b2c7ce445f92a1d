# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Traffic to race against. STRESS is the percentage of the full counts to run, and SEED the seed.

STRESS_EVENTS=(rs_rpcrdma:rs_xprtrdma_{starvation,recovery} rs_rds:rs_rds_rdma_lat
	rs_verbs:rs_verbs_{post_send,complete,async_event})

# rounds FULL-COUNT
rounds() { echo $((($1 * ${STRESS:-1} + 99) / 100)); }

# A short pause, of a length that the seed decides.
dither() { sleep "0.$((RANDOM % 3))$((RANDOM % 10))"; }

RACERS=()

seeded() {
	RANDOM=$1
	"${@:2}"
}

# race COMMAND...: runs it in the background, with a seed of its own. finish_race waits for it.
race() {
	seeded $((${SEED:-1} * 100 + ${#RACERS[@]})) "$@" &
	RACERS+=($!)
	defer stop_process $!
}

finish_race() {
	local pid
	for pid in "${RACERS[@]}"; do
		wait "$pid" || fail "a racer failed"
	done
	RACERS=()
}

nfs_until_stopped() {
	until [[ -e stop ]]; do
		nfs_break 1
		nfs_load mnt 1
	done
}

rds_until_stopped() {
	until [[ -e stop ]]; do
		rds_client "$RDS_A" "$RDS_B" -w 20 -r 20 -d 8 >>rds_operations
	done
}

# NFS/RDMA, with a disconnect in each round, and RDS. Both are kernel verbs traffic too.
start_traffic() {
	rds_network
	nfs_server
	nfs_mount "$ADDR4" mnt
	rds_serve "$RDS_B"
	defer nfs_mend
	spawn nfs_until_stopped
	TRAFFIC=($!)
	spawn rds_until_stopped
	TRAFFIC+=($!)
}

stop_traffic() {
	local pid
	wait_for 120 test -s rds_operations -a -s mnt/file4
	touch stop
	for pid in "${TRAFFIC[@]}"; do
		wait "$pid" || fail "the traffic failed"
	done
	nfs_mend
	nfs_verify mnt
}

# toggle INSTANCE COUNT: enables and disables events in tracefs. The module may be away.
toggle() {
	local done=0 absences=0 event switch
	while ((done < $2)); do
		event=${STRESS_EVENTS[RANDOM % ${#STRESS_EVENTS[@]}]}
		switch=$1/events/${event/://}/enable
		if { echo 1 >"$switch"; } 2>/dev/null; then
			done=$((done + 1)) absences=0
			dither
			{ echo 0 >"$switch"; } 2>/dev/null || true
		elif ((++absences > 100 * ${SLOWDOWN:-1})); then
			fail "cannot enable $event"
		fi
		dither
	done
}

# toggle_everywhere COUNT: from tracefs, perf and BPF at once.
toggle_everywhere() {
	local kept=$TRACE
	new_instance toggled
	race toggle "$TRACE" "$1"
	race event_cycle perf rs_rpcrdma rs_xprtrdma_recover_mr "$1"
	race event_cycle bpf rs_verbs rs_verbs_complete "$1"
	TRACE=$kept
}

# hotplug COUNT: takes processors other than the first offline and back.
hotplug() {
	local switches=(/sys/devices/system/cpu/cpu[1-9]*/online) round switch
	for ((round = 0; round < $1; round++)); do
		switch=${switches[RANDOM % ${#switches[@]}]}
		echo 0 >"$switch"
		dither
		echo 1 >"$switch"
		dither
	done
}
