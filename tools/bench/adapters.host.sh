#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a stand-in host with eight adapters: the commands that serve gives their firmware, and the time
# in which stuck names a stopped process among 50,000 QPs.
set -euo pipefail

make -s -C tools O=/lab/out
(cd tools && cargo build --quiet --release --locked --workspace)
"$CARGO_TARGET_DIR/release/stand-ins" bench
