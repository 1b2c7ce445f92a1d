#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tests that load and unload, under kmemleak.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

check "loading, enabling and unloading leak nothing" env APPEND=kmemleak=on WITHOUT=tools \
	scripts/lab/vm scripts/lab/guest/leak-checked hooks/{load_order,no_memory} trace_events/modules
