#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The host's side of `make demo`. Unless a kernel is chosen, it boots Debian's newest if that can
# load the module, which saves building one.
set -euo pipefail
# shellcheck source=scripts/lab/lib.sh
. "$(dirname "$(realpath "$0")")/lab/lib.sh"

become_root "$@"
export DEMO_ROOT=1 STOCK
prefer_stock
[[ -n ${STOCK:-} ]] || unset DEMO_ROOT
WITHOUT=programs,${WITHOUT:-} "$LAB/vm" "$LAB/guest/demo"

echo
echo "The same report, with a timeline and a latency heat map: file://$OUT/share/demo.html"
echo "The recording, which trace-cmd and KernelShark open too: $OUT/share/demo.dat"
