#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The soak test for an hour of a guest's time, which a warped clock shortens to the busy part.
# SOAK_RATE is the queue pairs a second.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

rate=${SOAK_RATE:-100}

# SLOWDOWN stretches the runner's limit on a test, which is in the guest's time too.
an_hour() {
	in_guest WITHOUT= ICOUNT=warp TIMEOUT=7200 <<-END
		SOAK=3600 SOAK_RATE=$rate SLOWDOWN=30 /lab/src/scripts/lab/guest/selftests soak/churn
	END
}

check "serve and top stay right through an hour of $rate short-lived queue pairs a second" an_hour
