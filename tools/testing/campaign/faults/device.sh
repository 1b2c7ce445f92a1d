# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: one end's RDMA device is removed, and added again if its users have let go of it
# variants: near far
# causes: device_removed no_device no_device_on_route not_an_rdma_address
# at: variant

# The removal waits for every program that has the device open.
fault_begin() {
	"$FAULT_VARIANT" rdma link delete "${DEVICE[$FAULT_VARIANT]}" &
	REMOVAL=$!
}

fault_end() {
	! has_ended "$REMOVAL" ||
		"$FAULT_VARIANT" rdma link add "${DEVICE[$FAULT_VARIANT]}" type rxe netdev "${NETDEV[$FAULT_VARIANT]}"
}
