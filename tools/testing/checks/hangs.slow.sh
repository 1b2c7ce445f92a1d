#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hangs.slow.sh [JOB:FAULT...]: untraced jobs that hang on four hosts, on the lab's kernel and on
# Debian's 6.12, or on those that KERNELS= lists, such as "lab 6.1".

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

tools/testing/hangs/build
for series in ${KERNELS:-lab 6.12}; do
	STOCK=${series#lab} TIMEOUT=1500 scripts/lab/vm tools/testing/hangs/cases.sh "$@"
done

if (($# == 0)); then
	mkdir -p "$(scripts/lab/run --where)/share/storage"
	STOCK=6.12 PEER=tools/testing/storage/server.sh scripts/lab/vm tools/testing/hangs/two_guests.sh
fi
