#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma-core's whole test suite over rxe, untraced and then under rdma-trace record.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

share=$(scripts/lab/run --where)/share/rdma_core
rm -rf "$share"

# run_suite NAME [COMMAND]: in a guest of its own, under COMMAND. The results go to NAME.results.
run_suite() {
	in_guest WITHOUT="${WITHOUT:-}" TIMEOUT="${TIMEOUT:-900}" <<-END
		set -eEuo pipefail
		. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
		begin_test
		command_setup
		soft_device
		unpack_rdma_core
		out=/lab/share/rdma_core
		mkdir -p \$out
		${2:-} "\${RDMA_CORE[@]}" >\$out/$1.out 2>&1 || true
		rdma_core_results \$out/$1.out >\$out/$1.results
	END
	grep -a "^Ran $(wc -l <"$share/$1.results") tests" "$share/$1.out" ||
		fail "the suite did not end: $(tail "$share/$1.out")"
	(($(grep -c ' ok$' "$share/$1.results") >= 100)) || fail "too few tests passed to compare"
}

# test_resize_cq can fail untraced too: it shrinks a CQ before rxe has written the completions.
same_results() {
	diff -u -I 'CQTest\.test_resize_cq ' "$share/untraced.results" "$share/traced.results"
	! grep -a 'rdma-trace: lost' "$share/traced.out"
}

errors_reported() {
	scripts/lab/run bash -euo pipefail -c '
		. tools/testing/selftests/rdma_trace/lib.sh
		cd /lab/out/share/rdma_core
		recorded_errors suite.dat >errors
		rdma-trace report --json --all suite.dat >suite.json
		assert_errors_reported errors suite.json'
}

check "rdma-core's tests run untraced" run_suite untraced
check "they run under record" run_suite traced "rdma-trace record -o \$out/suite.dat --"
check "each has the same result, and the tracer loses nothing" same_results
check "each error that trace-cmd reads in the recording is in the report" errors_reported
