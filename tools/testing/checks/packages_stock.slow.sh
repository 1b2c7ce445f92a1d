#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Debian packages on Debian's own kernels, which have no Rust and no user_events.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

installed() { in_guest STOCK="$1" WITHOUT=module,tools,programs <tools/testing/packages/stock_kernel.sh; }

check "make deb builds the packages" make -s deb
for series in 6.12 6.1; do
	check "on Linux $series, the package diagnoses an NFS outage and an unprivileged program" installed "$series"
done
