#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The series of `make patches` on a copy of the lab's kernel source, built after each patch.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

out=$(scripts/lab/run --where)
results=$out/share/binder

in_tree() { KDIR=$out/patches FLAVOUR=patches "$@"; }

prepare() {
	rm -rf "$results"
	scripts/lab/fork --fresh patches
	scripts/lab/run bash -ec '
		make -s KDIR=/lab/linux O=/lab/out/series patches
		mkdir -p /lab/out/bin
		gcc -Wall -Werror -o /lab/out/bin/binder_traffic tools/testing/trace_events/binder_traffic.c
		gcc -Wall -Werror -o /lab/out/bin/cma_removal tools/testing/cma_removal.c -lrdmacm'
}

# builds NUMBER FOLDER...: applies that patch, and compiles those folders.
builds() {
	scripts/lab/run bash -ec "patch -d /lab/out/patches -p1 <$(printf /lab/out/series/patches/%04d "$1")-*"
	(($# > 1)) || return 0
	in_tree scripts/lab/run scripts/lab/kbuild configure
	quietly in_tree scripts/lab/run scripts/lab/kbuild -s "${@:2}"
}

# boots NAME: runs the series' own tests, and saves binder's events under that name.
boots() {
	in_tree in_guest WITHOUT=tools,module <<-END
		set -ex
		bash /lab/src/tools/testing/trace_events/binder_events.sh /lab/share/binder/$1
		modprobe kettle
		echo 1 >/sys/kernel/tracing/events/kettle/enable
		cat /sys/kernel/debug/kettle/heat
		grep -F 'kettle_heat: [kitchen] heating at 40 C' /sys/kernel/tracing/trace
		cd /lab/linux/tools/testing/selftests/ftrace
		./ftracetest -vv --logdir /tmp/logs test.d/event/rust-trace-events.tc | tee /tmp/log
		grep -E '^# of passed: +1$' /tmp/log
	END
}

same_events() {
	local event
	cd "$results"
	[[ $(cut -d : -f 1 c/text | sort -u) == "$(ls c/formats)" ]] || fail "not every event fired: $(<c/text)"
	diff -u c/text rust/text
	for event in binder_command binder_return; do
		grep -q '^print fmt: "cmd=0x%x %s", REC->cmd, .*__print_symbolic' rust/formats/$event
		sed -i '/^print fmt:/d' {c,rust}/formats/$event
	done
	diff -ru c/formats rust/formats
}

# rdma_cm is loaded last, so that it is the first to hear of the removal. The others would sleep.
remove_device() {
	in_guest WITHOUT=tools,module CPUS=1 <<-'END'
		set -ex
		modprobe -a ib_uverbs rdma_rxe rdma_ucm dummy
		for n in 1 2; do
			ip link add "net$n" up type dummy
			ip address add "192.0.$n.1/24" dev "net$n"
			rdma link add "soft$n" type rxe netdev "net$n"
		done
		cma_removal 192.0.1.1 "$(rdma -j dev show soft1 | jq '.[0].ifindex')"
	END
}

removal_oopses() {
	! remove_device || fail "the guest saw no fault"
	grep 'RIP: .*cma_' "$out/console.log"
}

module_passes() {
	in_tree scripts/lab/run --kernel true
	in_tree scripts/lab/run sh -ec 'rm -rf /lab/out/kselftest
		make -s -j2 -C /lab/linux/tools/testing/selftests LLVM=1 O=/lab/kernel TARGETS=rdma_trace \
			FORCE_TARGETS=1 INSTALL_PATH=/lab/out/kselftest install'
	in_tree in_guest WITHOUT=tools,module <<<'/lab/out/kselftest/rdma_trace/rdma_trace_test.sh --no-skip \
		rpcrdma/recovery:rxe hfi1/agreed verbs/nfs:rxe rds/full trace_events/modules'
}

check "make patches" prepare
check "rdma_cm's reproducer oopses the kernel that lacks patch 10" removal_oopses
for number in {1..20}; do
	case $number in
	10) folders=(drivers/infiniband/core/cma.o) ;;
	1[1-7]) folders=(drivers/infiniband/trace/) ;;
	1[89] | 20) folders=() ;;
	*) folders=(lib/ samples/ drivers/android/) ;;
	esac
	check "patch $number applies, and builds with no warning" builds "$number" "${folders[@]}"
	((number != 5)) || check "the core of the series passes its tests, beside binder's events in C" boots c
done
check "the whole series passes the macro's tests" boots rust
check "it passes the module's" module_passes
check "it survives rdma_cm's reproducer" in_tree remove_device
check "binder's events have the same format files and text as in C" same_events
