# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: one end loses its address, and so its GID, and gets it back
# variants: near far
# causes: address_removed no_route no_device_on_route not_an_rdma_address wrong_gid management_qp_dead
# at: variant

fault_begin() { address delete "$FAULT_VARIANT"; }
fault_end() { address add "$FAULT_VARIANT"; }
