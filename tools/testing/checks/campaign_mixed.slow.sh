#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The campaign beside healthy traffic and second faults, with deliberate acts, beside --full, and on two guests.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

export FRESH=1 SEED=2
status=0
NAME=bystanders RUNS=30 WITH=bystander=any scripts/campaign || status=$?
NAME=deliberate RUNS=12 WITH=fault=deliberate scripts/campaign || status=$?
NAME=both RUNS=18 WITH=subcommand=both scripts/campaign || status=$?
NAME=two-guests RUNS=45 WITH=guests=2 STOCK=6.12 scripts/campaign || status=$?
exit "$status"
