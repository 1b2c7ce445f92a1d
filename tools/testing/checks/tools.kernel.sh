#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tests of the command and the verbs tracer that need more of a kernel than Debian's has, such as
# user_events. They run on the kernel of intree.kernel.sh, which has the module.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

mapfile -t tests < <(cd "$TEST_D" && grep -lE '^# requires:.* kernel:|^trace_verbs' {command,light,providers,uverbs}/*)
KDIR=$(scripts/lab/fork intree) FLAVOUR=intree WITHOUT=module scripts/selftest --quick "${tests[@]}"
