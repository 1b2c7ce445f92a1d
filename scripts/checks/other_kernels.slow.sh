#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module on kernels other than the lab's usual one. Each is built in full the first time.

# shellcheck source=scripts/checks/lib.bash
. "$(dirname "$0")/lib.bash"

with_gcc_on_7_2() {
	export LINUX=7.2 FLAVOUR=gcc WITHOUT=tools
	scripts/lab/run --kernel true
	quietly scripts/lab/run scripts/lab/build tools
	scripts/selftest hooks/kunit hooks/load_order rpcrdma/recovery trace_events/{printers,values,modules} \
		hfi1 rvt
}

without_hfi1() {
	in_guest FLAVOUR=no-hfi1 <<-'END'
		set -ex
		modprobe rdma_trace
		hooks=/sys/kernel/debug/rdma_trace/hooks
		grep -x 'hfi1 \* absent the kernel is configured without CONFIG_INFINIBAND_HFI1' $hooks
		grep -x 'rvt \* absent the kernel is configured without CONFIG_INFINIBAND_RDMAVT' $hooks
		test ! -e /sys/kernel/tracing/events/rs_hfi1
		rmmod rdma_trace
		/lab/src/scripts/lab/guest/selftests rpcrdma/starvation hooks/kunit
	END
}

check "Linux 7.2, built with GCC: no warning, and the events work" with_gcc_on_7_2
check "without hfi1 and rdmavt, the rest works and hooks says why" without_hfi1
