# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: one end's own network stack refuses to send, as a full queue or a firewall does
# variants: near far
# causes: packets_unsent response_not_sent management_qp_dead
# at: variant

fault_begin() { "$FAULT_VARIANT" tc qdisc replace dev "${NETDEV[$FAULT_VARIANT]}" root pfifo limit 0; }
fault_end() { shape "$FAULT_VARIANT"; }
