#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How the recordings of format 3 were made, with "make vm SCRIPT=" this file.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
defer sh -c "cp $PWD/*.dat /lab/share"

soft_device
nfs_server
export_disk disk 1
nfs_mount "$ADDR4" mnt
timed_disk fast 0
nvme_target "$ADDR4" "$DISK"
nvme_connect "$ADDR4"
load_module rdma_trace max_requests_rate=1

write() { dd if=/dev/zero of="$1" bs=16k count="$2" oflag=direct conv=notrunc status=none; }

start_recording storage-in-sums
write mnt/file 200
write "$(nvme_disk 1)" 300
stop_command storage-in-sums

start_recording nfs-fails-among-sums
mount -o remount,size=5M "$EXPORT"
refute write mnt/more 200
stop_command nfs-fails-among-sums

: >mnt/disk/file
start_recording nfs-open-in-the-module
fsfreeze -f "$EXPORT/disk"
write mnt/disk/file 1 &
sleep 7
stop_command nfs-open-in-the-module
fsfreeze -u "$EXPORT/disk"
wait $!
