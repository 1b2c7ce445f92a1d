#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Compares the verbs source's list of providers with the operations in the kernel's source.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

operations='post_send|post_recv|post_srq_recv|poll_cq'

# Both print "MODULE OPTION OPERATION FUNCTION" for each function.
listed() {
	awk -F '"' -v operations="^ *($operations):" '
		/driver!\(c/ { driver = $2 " " $3; gsub(/[,)]/, "", driver) }
		$0 ~ operations { for (i = 2; i < NF; i += 2) print driver, substr($1, 1, index($1, ":") - 1), $i }
	' rust/rdma_trace/sources/verbs/providers.rs | tr -s ' ' | sort
}

in_the_kernel() {
	local dir driver
	for dir in /lab/linux/drivers/infiniband/[hs]w/*/; do
		driver=$(sed -nE 's/^obj-\$\((.*)\)\s*[+:]= *(.*)\.o$/\2 \1/p' "$dir/Makefile" | tr - _)
		sed -nE "s/^.*\.($operations)\s*= *(\w+)[,;]$/$driver \1 \2/p" "$dir"/*.c
	done | sed -E 's/(mlx5_ib_post_.*)_nodrain$/\1/' | sort -u
}

complete_list() {
	[[ $(in_the_kernel | wc -l) -gt 50 ]] || fail "found too few operations in the kernel's source"
	diff -u <(in_the_kernel) <(listed)
}

# What mlx5's wrappers call starts with the arguments of the operation.
mlx5_prototypes() {
	local kind
	for kind in send recv; do
		tr -s '\n\t ' ' ' </lab/linux/drivers/infiniband/hw/mlx5/wr.h |
			grep -F "int mlx5_ib_post_$kind(struct ib_qp *ibqp, const struct ib_${kind}_wr *wr, const struct ib_${kind}_wr **bad_wr,"
	done
}

check "every provider's operations are listed, each as what it is" complete_list
check "mlx5's posts start with the operation's arguments" mlx5_prototypes
