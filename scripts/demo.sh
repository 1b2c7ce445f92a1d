#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The host's side of `make demo`.
set -euo pipefail

lab=$(dirname "$(realpath "$0")")/lab
"$lab/vm" "$lab/guest/demo"

share=$("$lab/run" --where)/share
echo
echo "The same report, with a timeline and a latency heat map: file://$share/demo.html"
echo "The recording, which trace-cmd and KernelShark open too: $share/demo.dat"
