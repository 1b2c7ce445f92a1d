#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every kselftest that `make intree` puts into a kernel tree, and not only the quick ones.
exec bash "$(dirname "$0")/intree.kernel.sh" --all
