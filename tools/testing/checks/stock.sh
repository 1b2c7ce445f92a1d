#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The command on Debian's 6.12, which has no module of ours: the tests that need none, and the
# first runs of the fault campaign.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

export STOCK=6.12 WITHOUT=tools
scripts/selftest stock uverbs/shm
NAME=stock-check FRESH=1 SEED=1 RUNS=3 scripts/campaign
