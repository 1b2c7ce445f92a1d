#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How faults.dat was made, with "make vm SCRIPT=" this file. Every release must go on reading that
# recording as the tests expect, so add another instead of replacing it.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test

rds_network wire
slow=198.51.100.3
ip address add "$slow/24" dev w1
slow_path "$slow" 40ms
rds_serve "$RDS_B"
rds_serve "$slow"
hfi1_standin
rpcrdma_setup
start_recording faults

nfs_mount "$ADDR4" mnt
nfs_load mnt 1
write_through_outage mnt
rds_client "$RDS_A" "$RDS_B" -w 20 -r 10 >/dev/null
rds_client "$RDS_A" "$slow" -w 12 >/dev/null
rdma-trace run -- uverbs_fault stale-rkey
opfn_mismatch

stop_command faults
cp faults.dat /lab/share
