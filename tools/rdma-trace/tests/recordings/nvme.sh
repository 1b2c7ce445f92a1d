#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How nvme-two-transports was made, with "make vm STOCK=6.12 SCRIPT=" this file.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
soft_device
timed_disk small 0
timed_disk large 0 4096
timed_disk late 0 2048
nvme_target "$ADDR4" /dev/small /dev/large /dev/late
enable=$NVMET/subsystems/$NVME_NQN/namespaces/3/enable
echo 0 >"$enable"
nvme_connect "$ADDR4"
wait_for 30 nvme_disk 2 >/dev/null
nvme_by_tcp /dev/small

# Writes go on from before the recording until its first moments.
spawn dd if=/dev/zero of="$(nvme_disk 2)" bs=8k oflag=direct status=none
writer=$!
start_command recorder record -f -o /lab/share/nvme-two-transports.dat
kill "$writer"
dd if="$(nvme_disk 1)" of=/dev/null bs=16k count=20 iflag=direct status=none
dd if=/dev/nvme1n1 of=/dev/null bs=16k count=30 iflag=direct status=none
# The search for partitions reads a namespace as soon as it appears.
echo 1 >"$enable"
wait_for 30 nvme_disk 3 >/dev/null
sleep 1
stop_command recorder
