#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A program on a libibverbs that completes each send at once: how much of it record counts, in a file
# of what size, and the instructions that a summed request adds, if valgrind is there to count them.
set -euo pipefail

if [[ -z ${RDMA_TRACE:-} ]]; then
	make -s -C tools O=/lab/out
	RDMA_TRACE=rdma-trace
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tools/testing/fast_verbs/build "$work"
cd "$work"

record() { "$RDMA_TRACE" record --only verbs --force -o run.dat "$@" 2>record.err; }

# counted TITLE STEP...
counted() {
	record -- ./job "${@:2}" >job.json
	"$RDMA_TRACE" report --json run.dat |
		jq -rs --slurpfile job job.json --arg title "$1" --argjson bytes "$(stat -c %s run.dat)" '
			(map(select(.type == "summary"))[0] | (.end_ns - .start_ns) / 1e9) as $seconds |
			(map(select(.type == "connection").ops) | add) as $ops |
			[$title, $job[0].ops / $seconds / 1e6, 100 * $ops / $job[0].ops, $bytes / $seconds / 1048576] | @tsv' |
		awk -F '\t' '{ printf "%-24s %12.1f %9.4f%% %9.2f   %s\n", $1, $2, $3, $4, $3 == 100 && $4 <= 10 ? "met" : "MISSED" }'
}

printf '%-24s %12s %10s %9s\n' "(target: all, in 10 MiB/s)" "millions/s" counted MiB/s
counted "one thread" writes=50000000
read -ra bursts <<<"$(printf 'pause=250 writes=500000 %.0s' {1..12})"
counted "bursts after idle" "${bursts[@]}"
counted "four threads on one QP" threads=10000000

command -v valgrind >/dev/null || { echo "The instructions need valgrind." && exit; }

# instructions STEP=COUNT [WRAPPER...]
instructions() {
	"${@:2}" valgrind --quiet --tool=callgrind --callgrind-out-file=counts ./job "$1" >/dev/null
	awk '$1 == "summary:" { print $2 }' counts
}

# each STEP [WRAPPER...]: for one request, apart from starting and ending.
each() { echo $((($(instructions "$1=400000" "${@:2}") - $(instructions "$1=200000" "${@:2}")) / 200000)); }

printf '\nInstructions added to a post and its completion, without the vDSO (target: 250)\n'
for step in writes lone unsignalled lists messages builder; do
	added=$(($(each $step record --) - $(each $step)))
	printf '  %-12s %5d   %s\n' $step $added "$( ((added <= 250)) && echo met || echo MISSED)"
done
