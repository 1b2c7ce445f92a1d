#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The host's side of `make demo`.
set -euo pipefail

lab=$(dirname "$(realpath "$0")")/lab
"$lab/vm" "$lab/guest/demo"
