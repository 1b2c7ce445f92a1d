#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# More of the command on Debian's own kernels: 6.1 and 5.10, a longer campaign, and lockdown.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

check "lockdown gives less, with the reason" in_guest STOCK=6.12 <tools/testing/lockdown.sh
export WITHOUT=tools
STOCK=6.1 scripts/selftest stock
# RDS's probes need BTF for modules, which 5.10 lacks. Its Soft-RoCE leaves a write with a stale
# key hanging, with or without our code, and the other tests of user verbs wait for that.
STOCK=5.10 scripts/selftest stock/{limits,nfs,nvme,setup} uverbs/pingpong
for series in 6.12 6.1; do
	STOCK=$series FRESH=1 RUNS=25 scripts/campaign
done
