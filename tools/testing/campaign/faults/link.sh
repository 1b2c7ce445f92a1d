# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: one end's network device goes down, and comes up again
# variants: near far
# causes: link_down no_route management_qp_dead
# at: variant wire

fault_begin() { "$FAULT_VARIANT" ip link set "${NETDEV[$FAULT_VARIANT]}" down; }

fault_end() {
	"$FAULT_VARIANT" ip link set "${NETDEV[$FAULT_VARIANT]}" up
	restore_routes
}
