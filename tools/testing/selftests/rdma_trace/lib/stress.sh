# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Traffic to race against. STRESS is the percentage of the full counts to run, and SEED the seed.

STRESS_EVENTS=(rs_rpcrdma:rs_xprtrdma_{starvation,recovery} rs_rds:rs_rds_rdma_lat
	rs_verbs:rs_verbs_{post_send,complete,async_event})

# rounds FULL-COUNT
rounds() { echo $((($1 * ${STRESS:-1} + 99) / 100)); }

# A short pause, of a length that the seed decides. Starting sleep would take longer than the pause.
dither() {
	[[ -n ${SILENCE:-} ]] || exec {SILENCE}<> <(:)
	read -r -t "0.0$((RANDOM % 10))1" -u "$SILENCE" || true
}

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

verbs_until_stopped() {
	until [[ -e stop ]]; do
		ibv_rc_pingpong -d soft0 -g 1 -n 20 -e >/dev/null &
		wait_for 60 tcp_listening 18515
		ibv_rc_pingpong -d soft0 -g 1 -n 20 -e 127.0.0.1 >/dev/null
		wait $!
		touch pingpongs
		sleep 3
	done
}

TRAFFIC=()

# keep_up COMMAND: until stop_traffic.
keep_up() {
	spawn "$1"
	TRAFFIC+=($!)
}

# NFS/RDMA on soft0, with a disconnect in each round.
start_nfs() {
	nfs_server
	nfs_mount "$ADDR4" mnt
	defer nfs_mend
	keep_up nfs_until_stopped
	wait_for 120 test -s export/file4
}

start_rds() {
	rds_serve "$RDS_B"
	keep_up rds_until_stopped
	wait_for 120 test -s rds_operations
}

# NFS/RDMA and RDS, which are kernel verbs traffic too, and a program on libibverbs.
start_traffic() {
	rds_network
	start_nfs
	start_rds
	keep_up verbs_until_stopped
	wait_for 120 test -e pingpongs
}

stop_traffic() {
	local pid
	touch stop
	for pid in "${TRAFFIC[@]}"; do
		wait "$pid" || fail "the traffic failed"
	done
	if [[ -d mnt ]]; then
		nfs_mend
		nfs_verify mnt
	fi
}

# Every event of the module, in a new instance.
enable_everything() {
	local system
	new_instance
	for system in "$TRACE"/events/rs_*/; do
		echo 1 >"$system/enable"
	done
}

# toggle INSTANCE COUNT: enables and disables events in tracefs. The module may be away.
toggle() {
	local done=0 seen=$SECONDS event switch
	while ((done < $2)); do
		event=${STRESS_EVENTS[RANDOM % ${#STRESS_EVENTS[@]}]}
		switch=$1/events/${event/://}/enable
		if { echo 1 >"$switch"; } 2>/dev/null; then
			done=$((done + 1)) seen=$SECONDS
			dither
			{ echo 0 >"$switch"; } 2>/dev/null || true
		elif ((SECONDS - seen > 60 * ${SLOWDOWN:-1})); then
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
