#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Events of the kernel, declared again with trace_events!, have the same fields and text.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

build() {
	# shellcheck disable=SC2016 # it is for the shell in the lab
	quietly scripts/lab/run --kernel sh -ec '
		scripts/lab/kbuild modules tools/testing/trace_events/ports modules W=1
		cp "/lab/out/$KERNEL_NAME"/modules/ports/*.ko /lab/out/share
		scripts/lab/host-rustc tools/testing/trace_events/compare_ports.rs /lab/out/share/compare_ports'
}

compare() {
	in_guest TIMEOUT=300 <<-END
		set -e
		modprobe -a hfi1 ib_cm nfsd nfsv4 rpcrdma
		# Until it is sized or an event is enabled, the buffer is too small for 100 large records.
		echo 1024 >/sys/kernel/tracing/buffer_size_kb
		insmod /lab/share/ports.ko
		insmod /lab/share/record_writer.ko
		/lab/share/compare_ports ${SEED:-1} 100
	END
}

check "the ports build" build
check "each port has the fields and the text of the kernel's event" compare
