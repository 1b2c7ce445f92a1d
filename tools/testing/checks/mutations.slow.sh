#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The mutations whose results are in the manual.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

check "the first finding names what was spoiled" env FRESH=1 SEED=1 tools/testing/campaign/mutations
