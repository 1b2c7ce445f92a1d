#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# waiting.slow.sh [CASE...]: who waits, what went wrong earlier, and the host's own network, on Debian's 6.12
# and 7.3 with no module, or on those that KERNELS= lists.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

scripts/lab/install open-iscsi dmsetup
for series in ${KERNELS:-6.12 7.3}; do
	STOCK=$series TIMEOUT=1200 scripts/lab/vm tools/testing/waiting/cases.sh "$@"
done
