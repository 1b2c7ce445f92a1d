#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loads what macro.sh and manual.sh have built.

# shellcheck source=scripts/checks/lib.bash
. "$(dirname "$0")/lib.bash"

# The kernel checks each format as it loads it, and trace-cmd parses those of the systems recorded.
generated() {
	in_guest TIMEOUT=300 <<-'END'
		set -ex
		insmod /lab/share/generated.ko
		trace-cmd record -q -o trace.dat -e generated -e linux -e two-words true
		trace-cmd report --events trace.dat | grep -c '^name: [ef][0-9]' | awk '{ exit $1 < 40 }'
		trace-cmd report --check-events trace.dat 2>&1 | grep -A1 -E 'generated|linux|two-words' && exit 1
		exit 0
	END
}

copies_of_the_sample() {
	in_guest TIMEOUT=300 <<-'END'
		set -ex
		for name in kettle urn; do
			insmod /lab/share/$name.ko
			echo 1 >/sys/kernel/tracing/events/$name/enable
			cat /sys/kernel/debug/$name/heat
		done
		grep -F 'kettle_heat: [kitchen] heating at 40 C' /sys/kernel/tracing/trace
		grep -F 'urn_heat: [kitchen] heating at 40 C' /sys/kernel/tracing/trace
	END
}

check "the kernel and libtraceevent accept the formats of generated declarations" generated
check "two modules built by the manual load together, and trace" copies_of_the_sample
