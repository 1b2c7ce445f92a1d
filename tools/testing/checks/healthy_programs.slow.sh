#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Libraries probe for what a device can do. None of the calls that fail in that is a finding.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

tools/testing/hangs/build
scripts/lab/install qperf ucx-utils
check "perftest, rping, libfabric, qperf, UCX and Open MPI are healthy" \
	scripts/lab/vm tools/testing/campaign/guest/healthy /lab/share/healthy
