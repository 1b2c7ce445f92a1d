#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# serve --light for hours of a guest's time, which a warped clock shortens. HOURS=24 makes it a day.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

hours=${HOURS:-6}

# SLOWDOWN stretches the runner's limit on a test, which is in the guest's time too.
check "serve --light keeps its memory and its folder flat for $hours hours" \
	in_guest WITHOUT= ICOUNT=warp TIMEOUT=$((hours * 900)) <<-END
		SOAK=$((hours * 3600)) SLOWDOWN=$((hours * 10)) /lab/src/scripts/lab/guest/selftests soak/light
	END
