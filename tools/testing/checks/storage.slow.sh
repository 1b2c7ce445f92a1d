#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# storage.slow.sh [CASE...]: slow and hung NFS and NVMe between two guests, on Debian's own kernel.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

scripts/lab/install fio
results=$(scripts/lab/run --where)/share/storage
rm -rf "$results"
mkdir -p "$results"
TIMEOUT=1500 STOCK=${STOCK:-6.12} PEER=tools/testing/storage/server.sh scripts/lab/vm tools/testing/storage/client.sh "$@"
