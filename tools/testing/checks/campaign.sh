#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The first runs of the fault campaign, each of which is a test.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

WITHOUT="module tools" NAME=check FRESH=1 SEED=1 RUNS=4 scripts/campaign
