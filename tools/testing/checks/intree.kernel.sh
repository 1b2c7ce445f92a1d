#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# intree.kernel.sh [--all]: `make intree` on a copy of the lab's kernel, which is then built and booted.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

quick=--quick
[[ ${1:-} != --all ]] || quick=
tree=$(scripts/lab/fork intree) || exit
scripts/lab/run make -s KDIR=/lab/out/intree intree
export KDIR=$tree FLAVOUR=intree WITHOUT=tools,module

# CLIPPY=1 on the whole tree would build the kernel crate again, so only our crates get it.
lint() {
	scripts/lab/run --kernel true
	# shellcheck disable=SC2016 # for make
	quietly scripts/lab/run scripts/lab/kbuild -s W=1 \
		'RUSTC_OR_CLIPPY=$(if $(filter drivers/infiniband/trace/% samples/rust_trace_events/%,$@),clippy-driver,rustc)' \
		drivers/infiniband/trace/ samples/rust_trace_events/
}

pages() {
	scripts/lab/install python3-sphinx python3-yaml
	scripts/lab/run bash -ec 'make -s -C /lab/linux O=/lab/out/sphinx SPHINXDIRS=trace/rdma-trace htmldocs 2>&1 |
		tee /lab/out/sphinx.log
		! grep -E "rdma-trace/.*(WARNING|ERROR)" /lab/out/sphinx.log || exit
		grep -q "href=\"module.html" /lab/out/sphinx/Documentation/output/trace/rdma-trace/index.html'
}

built_in() {
	in_guest WITHOUT=tools,module APPEND=trace_event=kettle_heat <<-'END'
		set -ex
		test ! -e /sys/module/kettle/initstate
		cat /sys/kernel/debug/kettle/heat
		grep -F 'kettle_heat: [kitchen] heating at 40 C' /sys/kernel/tracing/trace
	END
}

install_selftests() {
	scripts/lab/run sh -ec 'rm -rf /lab/out/kselftest
		make -s -j2 -C /lab/linux/tools/testing/selftests LLVM=1 O=/lab/kernel TARGETS=rdma_trace \
			FORCE_TARGETS=1 INSTALL_PATH=/lab/out/kselftest install'
}

# The runner puts a "#" before each test's line, and that is taken off so that they are counted.
kselftest() {
	in_guest WITHOUT=tools,module TIMEOUT=2400 <<-END
		set -e -o pipefail
		export KSELFTEST_RDMA_TRACE_TEST_SH_ARGS='--no-skip $quick' PATH=/usr/sbin:/usr/bin
		[[ \$(modinfo -F intree rdma_trace) == Y ]]
		/lab/out/kselftest/run_kselftest.sh | tee log | sed -uE 's/^# (ok|not ok) /\1 /'
		grep -q 'Totals: pass:[1-9][0-9]* fail:0 .* skip:0' log
	END
}

check "CONFIG_RDMA_TRACE=m builds with W=1 and Clippy clean" lint
check "the kernel's Sphinx builds the pages with no warning" pages
check "built-in code has events, from boot" built_in
check "the kernel's Makefile builds and installs the selftests" install_selftests
kselftest
