# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Traffic to race against. STRESS is the percentage of the full counts to run, and SEED the seed.

STRESS_EVENTS=(rs_rpcrdma:rs_xprtrdma_{starvation,recovery} rs_rds:rs_rds_rdma_lat
	rs_verbs:rs_verbs_{post_send,complete,async_event} rs_control:rs_control_{qp_create,mr_reg,call_err}
	rs_sums:rs_sums_new_row)

# rounds FULL-COUNT
rounds() { echo $((($1 * ${STRESS:-1} + 99) / 100)); }

# progress WHAT DONE COUNT: in a long race, reports each tenth at once, on the runner's own output.
progress() { (($3 < 20 || $2 % ($3 / 10))) || echo "# $1: $2 of $3 after $SECONDS s" >&3; }

# repeat COUNT COMMAND...
repeat() {
	local round
	for ((round = 1; round <= $1; round++)); do
		"${@:2}"
		progress "${*:2:2}" "$round" "$1"
	done
}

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

# nfs_until_stopped DISCONNECTS: most rounds are one writer of small requests. Four of large ones run
# short of MRs, but they also leave the racers little of the processors.
nfs_until_stopped() {
	local round=0
	until [[ -e stop ]]; do
		nfs_break "$1"
		if ((round++ % 16)); then
			dd if=payload of=mnt/file1 bs=16K oflag=direct status=none
		else
			nfs_load mnt 1
		fi
		cmp payload export/file1
	done
}

rds_until_stopped() {
	until [[ -e stop ]]; do
		rds_client "$RDS_A" "$RDS_B" -w 20 -r 20 -d 8 >>rds_operations
	done
}

verbs_until_stopped() {
	local start
	until [[ -e stop ]]; do
		start=$SECONDS
		ibv_rc_pingpong -d soft0 -g 1 -n 20 -e >/dev/null &
		wait_for 60 tcp_listening 18515
		ibv_rc_pingpong -d soft0 -g 1 -n 20 -e 127.0.0.1 >/dev/null
		wait $!
		touch pingpongs
		sleep $((2 * (SECONDS - start) + 1))
	done
}

TRAFFIC=()

# keep_up COMMAND...: until stop_traffic.
keep_up() {
	spawn "$@"
	TRAFFIC+=($!)
}

# start_nfs [DISCONNECTS]: NFS/RDMA on soft0, with one disconnect in each round by default.
# shellcheck disable=SC2120 # the number is optional
start_nfs() {
	nfs_server
	nfs_mount "$ADDR4" mnt
	defer nfs_mend
	keep_up nfs_until_stopped "${1:-1}"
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

# unless_away COMMAND...: any error ends the test, except that the module is away if MODULE_RELOADS is set.
unless_away() {
	# A file of debugfs that is removed while it is open gives EIO.
	local errors=errors.$BASHPID away='No such (file|device)|Permission denied|resource busy|^cat: .*Input/output error'
	! "$@" 2>"$errors" || return 0
	if [[ -z ${MODULE_RELOADS:-} || ! -s $errors ]] || grep -qvE "$away" "$errors"; then
		fail "$*: $(<"$errors")"
	fi
	return 1
}

put() { echo "$2" >"$1"; }
# flip SWITCH 0|1
flip() { unless_away put "$@"; }

# toggle INSTANCE: enables and disables an event in tracefs.
toggle() {
	local start=$SECONDS event=${STRESS_EVENTS[RANDOM % ${#STRESS_EVENTS[@]}]} switch
	switch=$1/events/${event/://}/enable
	until flip "$switch" 1; do
		((SECONDS - start <= 60 * ${SLOWDOWN:-1})) || fail "cannot enable $event"
		dither
	done
	dither
	flip "$switch" 0 || true
	dither
}

# These files walk the tables that the hooks change and that toggling frees.
read_tables() {
	unless_away cat "$DEBUGFS"/rdma_trace/{hooks,stats,sums} >/dev/null || true
	dither
}

# toggle_everywhere COUNT: from tracefs, perf and BPF at once, beside a reader of debugfs.
toggle_everywhere() {
	local kept=$TRACE
	new_instance toggled
	race repeat "$1" toggle "$TRACE"
	race event_cycle perf rs_rpcrdma rs_xprtrdma_recover_mr "$1"
	race event_cycle bpf rs_verbs rs_verbs_complete "$1"
	race repeat "$1" read_tables
	TRACE=$kept
}

# Takes a processor other than the first offline and back.
hotplug() {
	local switches=(/sys/devices/system/cpu/cpu[1-9]*/online) switch
	switch=${switches[RANDOM % ${#switches[@]}]}
	echo 0 >"$switch"
	dither
	echo 1 >"$switch"
	dither
}
