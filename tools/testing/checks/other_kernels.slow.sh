#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module on kernels other than the lab's usual one.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

# Only what modules are compiled against is built, so their symbols stay unresolved. To boot it:
# make selftest LINUX=7.2 FLAVOUR=gcc
with_gcc_on_7_2() {
	local dir
	export LINUX=7.2 FLAVOUR=gcc
	scripts/lab/run sh -ec 'scripts/lab/kbuild configure; scripts/lab/kbuild -s modules_prepare'
	for dir in . samples tools/testing/selftests/rdma_trace/test_modules; do
		scripts/lab/run scripts/lab/kbuild modules "$dir" modules W=1 KCFLAGS=-Werror \
			KRUSTFLAGS=-Dwarnings KBUILD_MODPOST_WARN=1
	done
}

without_hfi1() {
	local tree
	tree=$(scripts/lab/fork no-hfi1)
	in_guest KDIR="$tree" FLAVOUR=no-hfi1 <<-'END'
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

check "everything builds against Linux 7.2 with GCC, with no warning" with_gcc_on_7_2
check "without hfi1 and rdmavt, the rest works and hooks says why" without_hfi1
