#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make intree` puts into a kernel tree compiles there. intree.kernel.sh boots it.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
[[ -n ${KERNEL_NAME:-} ]] || scripts/lab/fork --source copies >/dev/null
in_lab

selftests=/lab/linux/tools/testing/selftests
mount --bind /lab/out/copies /lab/linux

snapshot() { find /lab/linux/{Documentation/trace,drivers/infiniband,rust,samples} "$selftests" -type f -printf '%p %T@\n'; }

install_twice() {
	make -s KDIR=/lab/linux intree
	diff <(snapshot) <(sleep 1 && make -s KDIR=/lab/linux intree >/dev/null && snapshot)
}

modules() {
	quietly scripts/lab/kbuild modules /lab/linux/drivers/infiniband/trace copies
	quietly scripts/lab/kbuild modules /lab/linux/samples/rust_trace_events copies
}

kselftests() {
	mkdir -p /lab/out/copies.bin
	quietly make -s -C "$selftests/rdma_trace/progs" OUTPUT=/lab/out/copies.bin
	quietly scripts/lab/kbuild modules "$selftests/rdma_trace/test_modules" copies
}

# Each program that a test requires is Debian's or has come along, and so has each function it calls.
self_contained() {
	local program left_out
	cd "$selftests/rdma_trace"
	for program in $(sed -n 's/^# requires://p' test.d/*/*.tc | xargs -n 1 | grep -v : | sort -u); do
		PATH=/lab/out/copies.bin:/usr/sbin:/usr/bin command -v "$program" || fail "a test needs $program"
	done
	functions() { grep -ohP '^\w+(?=\(\) \{)' "$@" | sort -u; }
	left_out=$(comm -23 <(functions "$TOP"/tools/testing/selftests/rdma_trace/lib/*) <(functions lib/* test.d/*/*))
	! grep -rnP "^[^#]*(^|[;|&(]|\bdo|\bthen)\s*(rdma-trace|${left_out//$'\n'/|})( |$)" lib test.d
}

check "make intree changes nothing the second time" install_twice
check "the module and the sample compile in the tree" modules
check "the selftests compile in the tree" kselftests
check "they need nothing that stayed behind" self_contained
