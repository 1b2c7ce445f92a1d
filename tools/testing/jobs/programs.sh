# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317
# The jobs. Each puts rank R on node R + 1, and sets RANKS to their process ids. WRAPPER is what traces them.

# launch NODE COMMAND...: in the background, as $!.
launch() {
	entry_to "$1"
	"${ENTER[@]}" "${@:2}" >>job.out 2>&1 &
	defer kill -KILL $!
}

await_ranks() {
	has_begun() { (($(grep -c '^rank' job.out) == NODES)); }
	wait_for 120 has_begun
	mapfile -t RANKS < <(awk '/^rank/ { print $2, $4 }' job.out | sort | cut -d ' ' -f 2)
	defer kill -KILL "${RANKS[@]}"
}

# job_verbs PATTERN WAITS BYTES MICROSECONDS
job_verbs() {
	local n
	for ((n = 1; n <= NODES; n++)); do
		launch "$n" env RANK=$((n - 1)) WORLD_SIZE="$NODES" DEVICE="rxe$n" "${WRAPPER[@]}" "$SHARE/bin/steps" "$@"
	done
	await_ranks
}

job_mpi() {
	mpi_run "$NODES" "${WRAPPER[@]}" "$SHARE/bin/mpi_steps" "$@"
	await_ranks
}

listens() { [[ -n $(on "$1" ss -Hltn "sport = :$2") ]]; }

# perftest NODE PEER PROGRAM OPTION...: PEER's process is $SERVER, and NODE's is $!.
perftest() {
	local port=$((18600 + $2)) command=("${WRAPPER[@]}" "${@:3}" --CPU-freq --gid-index 1 --duration 3000 --margin 1)
	launch "$2" "${command[@]}" --port "$port" --ib-dev "rxe$2"
	SERVER=$!
	wait_for 60 listens "$2" "$port"
	launch "$1" "${command[@]}" --port "$port" --ib-dev "rxe$1" "$(address "$2")"
}

# libfabric NODE PEER BYTES
libfabric() {
	local port=$((18600 + $2)) command=("${WRAPPER[@]}" fi_pingpong -p verbs -e msg -S "$3" -I 100000000)
	launch "$2" "${command[@]}" -d "rxe$2" -s "198.51.100.$((4 * $2 + 1))" -B "$port"
	SERVER=$!
	wait_for 60 listens "$2" "$port"
	launch "$1" "${command[@]}" -d "rxe$1" -s "198.51.100.$((4 * $1 + 1))" -P "$port" "$(address "$2")"
}

# job_pairs FUNCTION ARGUMENT...: a client on each odd node, and its server on the next.
job_pairs() {
	local n
	RANKS=()
	for ((n = 1; n < NODES; n += 2)); do
		"$1" "$n" $((n + 1)) "${@:2}"
		RANKS+=($! "$SERVER")
	done
	sleep 3
}
