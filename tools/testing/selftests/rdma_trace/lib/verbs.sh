# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of the rs_verbs events share.

# Nothing is left in the tables, and nothing was lost.
verbs_assert_settled() {
	local name
	wait_for 60 counter_is verbs.sends_open 0
	for name in sends_{evicted,dropped} requests_evicted chains_truncated completions_unmatched \
		{hits,queue_pairs}_missed; do
		assert_eq "$(counter "verbs.$name")" 0 "verbs.$name"
	done
}

# Whether no kernel consumer has a connected queue pair. They are destroyed some time after use.
no_kernel_connection() { ! rdma resource show qp | grep -q 'type RC'; }
