#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loads what macro.sh and manual.sh have built.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

# The kernel checks each format as it loads it. libtraceevent is known to refuse a hex dump, a
# structure and a text!, and must refuse nothing else.
load() {
	in_guest TIMEOUT=300 <<-'END'
		set -ex
		cd /sys/kernel/tracing
		insmod /lab/share/generated.ko
		ls -d events/{generated,linux,two-words}/*/ | awk 'END { exit NR < 40 }'
		/lab/src/tools/testing/trace_events/compare.sh /lab/share/generated.txt
		modprobe -a trace_events_test rdma_trace
		trace-cmd check-events -N --verbose=info 2>&1 | grep -oE '\[(rs[_-]|generated|linux|two-words)[^]]*\]' |
			sort -u | diff - <(printf '[rs_test:rs_test_%s]\n' dump helper struct)

		for name in kettle urn; do
			insmod /lab/share/$name.ko
			echo 1 >events/$name/enable
			cat /sys/kernel/debug/$name/heat
		done
		grep -F 'kettle_heat: [kitchen] heating at 40 C' trace
		grep -F 'urn_heat: [kitchen] heating at 40 C' trace
	END
}

check "generated formats are accepted, and two modules built by the manual trace together" load
