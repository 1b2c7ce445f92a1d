# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the wire loses the packets of 2 KiB and more that one end sends, and then heals
# variants: near far
# causes: packet_loss brief_loss packets_dropped large_packets_dropped
# at: wire

fault_setup() {
	local link=${NETDEV[$FAULT_VARIANT]}
	"$FAULT_VARIANT" tc -batch - <<-END
		qdisc replace dev $link root handle 1: prio bands 4
		qdisc add dev $link parent 1:4 handle 4: netem
		filter add dev $link parent 1: protocol ip u32 match u16 0x800 0x800 at 2 flowid 1:4
		filter add dev $link parent 1: protocol ip u32 match u16 0x1000 0x1000 at 2 flowid 1:4
	END
}

lose_large() { "$FAULT_VARIANT" tc qdisc change dev "${NETDEV[$FAULT_VARIANT]}" parent 1:4 handle 4: netem loss "$1"; }
fault_begin() { lose_large 100%; }
fault_end() { lose_large 0%; }
