# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# All of lib/, for the tests, the benchmarks and the demo.

for lib in "${BASH_SOURCE[0]%.sh}"/*.sh; do
	# shellcheck source=/dev/null
	. "$lib"
done
