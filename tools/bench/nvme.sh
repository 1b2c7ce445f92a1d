#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What recording adds to an NVMe/RDMA write of 4 KiB, in instructions of host, target and recorder together.
set -eEuo pipefail

# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
soft_device
timed_disk fast 0
nvme_target "$ADDR4" "$DISK"
nvme_connect "$ADDR4"
namespace=$(nvme_disk 1)

WRITES=16000
measure() {
	dd if=/dev/zero of="$namespace" bs=4k count=$WRITES oflag=direct 2>&1 |
		awk -v writes=$WRITES '/copied/ { printf "%.0f\n", $(NF - 3) * 1e9 / writes }'
}

row() { awk -v name="$1" -v base="$base" '{ printf "%-22s %10d %7.2f%%\n", name, $1, ($1 / base - 1) * 100 }' result; }

# The first run also allocates the disk's memory.
measure >/dev/null
base=$(measure)
printf '%-22s %10s %8s\n' watcher 'per write' added none "$base" ''

spawn trace-cmd record -o peer.dat -e nvme:nvme_setup_cmd -e nvme:nvme_complete_rq \
	-e nvmet:nvmet_req_init -e nvmet:nvmet_req_complete >peer.out 2>&1
wait_for 60 grep -qx 1 "$TRACEFS/events/nvmet/nvmet_req_complete/enable"
sleep 1
measure >result
kill -INT $!
wait $!
row trace-cmd

for option in '' --no-module --full; do
	[[ $option == --no-module ]] || modprobe rdma_trace
	start_command watcher record --force -o run.dat $option
	sleep 2
	measure >result
	stop_command watcher
	unload rdma_trace
	report_on run
	assert_eq "$(operations run nvme Write)" "$WRITES $((WRITES << 12))" "what was counted"
	row "record $option"
done
