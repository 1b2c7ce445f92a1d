#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The campaign on stand-in hosts, with SEED=.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

stand_ins() { scripts/lab/run /lab/out/cargo/release/stand-ins "$@"; }

scripts/lab/run bash -c 'cd tools && cargo build --quiet --release --locked --workspace' || exit
stand_ins faults "${SEED:-1}" 200 | sed -u 's/^/# /' && result=ok || result="not ok"
echo "$result - of 200 faults on stand-in hosts, 95% lead with the right cause and device"
stand_ins healthy "${SEED:-1}" 1000 | sed -u 's/^/# /' && result=ok || result="not ok"
echo "$result - 1,000 healthy host-hours have no finding and no blind spot"
