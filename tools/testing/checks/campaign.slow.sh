#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The fault campaign whose results are in the manual.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

FRESH=1 SEED=6 scripts/campaign
