#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module cross-built for arm64, and its tests of NFS/RDMA there, under emulation.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

export FLAVOUR=arm64
scripts/lab/run --kernel true || exit
check "the module builds for arm64 with no warning" \
	quietly scripts/lab/run scripts/lab/kbuild modules . clippy CLIPPY=1 W=1
# All of rpcrdma but bpftrace's two, which need BTF.
APPEND=SLOWDOWN=3 scripts/selftest rpcrdma/{peers,quiet,recovery,server_gone,starvation,tracefs} \
	rpcrdma/consumers:{trace-cmd,perf} verbs/nfs hooks/{kunit,load_order,on_demand,rmmod}
