# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: a second fault: on another device, a program lets its completion queue overrun
# causes: cq_overrun

bystander_setup() { soft_device rxe; }

bystander_begin() {
	UVERBS_DEVICE=soft0 rdma-trace run -- uverbs_fault cq-overrun >bystander.out 2>&1 &
	BYSTANDER_PID=$!
}

bystander_end() { within 10000 has_ended "$BYSTANDER_PID"; }
