#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The subcommands and formats on a large input and on a tenth of it. The inputs are real recordings,
# multiplied or relabelled, and for the live views a stand-in host. It needs 1 GB of disk.
set -euo pipefail

make -s -C tools O=/lab/out
(cd tools && cargo build --quiet --release --locked --workspace --bins --examples)
examples=$CARGO_TARGET_DIR/release/examples
stand_ins=$CARGO_TARGET_DIR/release/stand-ins
work=$(mktemp -d -p /lab/out)
trap 'rm -rf "$work"' EXIT

real=tools/rdma-trace/tests/recordings
in=$work/in out=$work/out
export XDG_STATE_HOME=$work
ulimit -n 1024

# Each of these makes the input $1, with so many of its kind as $2 says.
failing_qps() { "$examples/multiply" $real/qp-stale-key.dat "$1" $(($2 / 2)) 1000; }
refused_calls() { "$examples/multiply" $real/setup-mask.dat "$1" "$2" 0; }
busy_mounts() { "$examples/multiply" $real/nfs-export-frozen/client.dat "$1" "$2" 0 203.0.113.2; }
cut_off_mounts() { "$examples/multiply" $real/port-4791-blocked/client.dat "$1" "$2" 0 203.0.113.2; }
nfs_clients() { "$examples/multiply" $real/nfs-frozen-server.dat "$1" "$2" 0 203.0.113.1; }
rds_connections() { "$examples/multiply" $real/rds-write-unanswered.dat "$1" "$2" 0 198.51.100.2; }
negotiations() { "$examples/multiply" $real/opfn-wrong-mtu.dat "$1" "$2" 0; }
still_qps() { mkdir "$1" && "$examples/relabel" $real/ring-stopped/node{1,3}.dat "$1" 2 "$2"; }
job_hosts() { mkdir "$1" && "$examples/relabel" $real/ring-stopped/node{1,3}.dat "$1" "$2" 100; }
nfs_hosts() {
	mkdir "$1" && cp $real/nfs-export-frozen/server.dat "$1"
	seq "$2" | xargs -I{} ln -s "$PWD/$real/nfs-export-frozen/client.dat" "$1/client{}.dat"
}

# measure INPUT COMMAND [WRAPPER...]: prints the seconds on the CPU and the MiB at the peak.
measure() {
	local words
	read -ra words <<<"$2"
	words=("${words[@]/#IN/$1}")
	rm -rf "$out"
	"${@:3}" busybox time -o "$work/time" -f '%U %S %M' rdma-trace "${words[@]/#OUT/$out}" \
		>/dev/null 2>"$work/errors" || { cat "$work/errors" >&2; return 1; }
	awk '{ printf "%7.2f %5.0f", $1 + $2, $3 / 1024 }' "$work/time"
}

row() { printf '%-52s %13s %13s\n' "$@"; }

# compare KIND COUNT REASON COMMAND...: the input must give an incident with that reason.
compare() {
	local command small large
	"$1" "$in.small" $(($2 / 10))
	"$1" "$in.large" "$2"
	rdma-trace report --json "$in.small" >"$work/report"
	grep -q "\"reason\":\"$3\"" "$work/report" || { echo "$1 does not give $3" >&2; exit 1; }
	echo
	row "${1//_/ }" $(($2 / 10)) "$2"
	for command in "${@:4}"; do
		small=$(measure "$in.small" "$command")
		large=$(measure "$in.large" "$command")
		row "$command" "$small" "$large"
	done
	rm -rf "$in".*
}

formats=("report IN" "report IN --json" "report IN --html OUT" "report IN --perfetto OUT")
others=("report IN --all" "stuck -i IN" "trace -i IN" "trace -i IN --json" "mr -i IN" "redact IN OUT")

echo "Each pair is of CPU seconds and peak MiB."
compare failing_qps 10000 stale_key "${formats[@]}" "${others[@]}"
compare refused_calls 10000 bad_mask "report IN"
compare busy_mounts 1000 server_not_answering "${formats[@]}" "${others[@]}"
compare cut_off_mounts 1000 shared_device "report IN"
compare nfs_clients 10000 file_system_blocked "report IN"
compare rds_connections 1000 shared_device "report IN" "rds-lat -i IN" "rds-lat -i IN --hist"
compare negotiations 10000 tid_rdma_off "report IN" "opfn -i IN"
compare still_qps 50000 process_stopped "${formats[@]/%/ --max-connections 50000}" "redact IN OUT"
compare job_hosts 1000 process_stopped "${formats[@]}"
compare nfs_hosts 1000 file_system_blocked "${formats[@]}"

echo
row "busy QPs, for ten seconds" 5000 50000
for command in top "serve --listen 127.0.0.1:0 --incidents OUT"; do
	small=$(measure "" "$command --duration 10 --max-connections 50000" "$stand_ins" run 5000)
	large=$(measure "" "$command --duration 10 --max-connections 50000" "$stand_ins" run 50000)
	row "$command" "$small" "$large"
done
