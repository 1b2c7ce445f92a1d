#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make intree` on a copy of the lab's kernel source, which is then built and booted.

# shellcheck source=scripts/checks/lib.bash
. "$(dirname "$0")/lib.bash"

tree=$(scripts/lab/run --where)/intree
export WITHOUT=tools,module

snapshot() { find /lab/out/intree -type f -printf '%p %T@ %s\n' | sort | sha256sum; }

install_twice() {
	# shellcheck disable=SC2016 # for the inner shell
	scripts/lab/run bash -ec "$(declare -f snapshot)"'
		[[ -d /lab/out/intree ]] || cp -a /lab/linux /lab/out/intree
		make -s KDIR=/lab/out/intree intree
		before=$(snapshot)
		make -s KDIR=/lab/out/intree intree
		[[ $(snapshot) == "$before" ]]'
}

in_tree() { KDIR=$tree FLAVOUR=intree "$@"; }

# CLIPPY=1 on the whole tree would build the kernel crate again, so only our crates get it.
lint() {
	in_tree scripts/lab/run --kernel true
	# shellcheck disable=SC2016 # for make
	quietly in_tree scripts/lab/run scripts/lab/kbuild -s W=1 \
		'RUSTC_OR_CLIPPY=$(if $(filter drivers/% samples/%,$@),clippy-driver,rustc)' \
		drivers/infiniband/trace/ samples/rust_trace_events/
}

built_in() {
	in_tree in_guest WITHOUT=tools,module APPEND=trace_event=kettle_heat <<-'END'
		set -ex
		test ! -e /sys/module/kettle/initstate
		cat /sys/kernel/debug/kettle/heat
		grep -F 'kettle_heat: [kitchen] heating at 40 C' /sys/kernel/tracing/trace
	END
}

kselftest() {
	in_tree scripts/lab/run sh -ec 'rm -rf /lab/out/kselftest
		make -s -C /lab/linux/tools/testing/selftests LLVM=1 O=/lab/kernel TARGETS=rdma_trace \
			FORCE_TARGETS=1 INSTALL_PATH=/lab/out/kselftest install'
	in_tree in_guest WITHOUT=tools,module TIMEOUT=3600 <<-'END'
		set -e
		modinfo -F intree rdma_trace | grep -x Y
		PATH=/usr/sbin:/usr/bin /lab/out/kselftest/run_kselftest.sh | tee log
		grep -q '^ok 1 selftests: rdma_trace: rdma_trace_test.sh$' log
		grep -q 'Totals: pass:[1-9][0-9]* fail:0 .* skip:0' log
	END
}

check "make intree changes nothing the second time" install_twice
check "CONFIG_RDMA_TRACE=m builds with W=1 and Clippy clean" lint
check "built-in code has events, from boot" built_in
check "the kernel's run_kselftest.sh passes" kselftest
