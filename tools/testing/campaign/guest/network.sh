# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the faults use the names
# The wire between the workload, at the near end, and its peer, at the far one.

declare -A NETDEV=([near]=w0 [far]=w1) DEVICE=([near]=wire0 [far]=wire1)
declare -A ADDRESS=([near]=$WIRE4_A [far]=$WIRE4_B)
declare -A MAC=([near]=00:00:5e:00:53:01 [far]=00:00:5e:00:53:02)
MTU=4200
# What enters the far end's network namespace, if it has one.
ENTER_FAR=()
# Whether the ends share a namespace, and need routes to each other.
ROUTED=
# netem's options for the wire without a fault.
BASELINE=()

# near COMMAND..., far COMMAND...: runs it at that end.
near() { "$@"; }
far() { "${ENTER_FAR[@]}" "$@"; }

# Call it when an end has its link or its address again, as the kernel drops the routes with those.
restore_routes() {
	[[ -z $ROUTED ]] || ip -force -batch - 2>/dev/null <<-END || true
		route replace $WIRE4_B dev w0 src $WIRE4_A table 10
		route replace $WIRE4_A dev w1 src $WIRE4_B table 10
	END
}

# address add|delete near|far
address() {
	"$2" ip address "$1" "${ADDRESS[$2]}/24" dev "${NETDEV[$2]}"
	restore_routes
}

# Within one namespace, a connection that does not bind its source is looped back, and never reaches
# the wire. So the far end gets a namespace of its own.
separate_by_namespace() {
	ip netns add far
	defer ip netns delete far
	ip link set w1 netns far
	ENTER_FAR=(nsenter --net=/run/netns/far)
	far ip link set lo up
}

# Where rxe works only in the first namespace, rules send what is made here over the wire instead.
separate_by_rules() {
	local end wire=${WIRE4_A%.*}.0/24
	ROUTED=1
	for end in all w0 w1; do
		sysctl -q "net.ipv4.conf.$end."{accept_local=1,rp_filter=0,arp_ignore=1}
	done
	ip -batch - <<-END
		rule add pref 10 iif lo to $wire lookup 10
		rule add pref 11 iif lo to $wire unreachable
		rule add pref 20 lookup local
		rule delete pref 0
	END
	defer ip rule delete pref 10
	defer ip rule delete pref 11
	defer ip rule delete pref 20
	defer ip rule add pref 0 lookup local
}

# As the selftests' wire, with ends that reach each other only over it. Each knows the other's MAC
# address, or RDMA CM would wait out its whole timeout for the first one.
far_wire() {
	ip link add w0 address "${MAC[near]}" mtu "$MTU" type veth peer name w1 address "${MAC[far]}" mtu "$MTU"
	if [[ ${lab_kernel:-} == stock-* ]]; then
		separate_by_rules
	else
		separate_by_namespace
	fi
	defer ip link delete w0
	raise_end near far
	raise_end far near
	restore_routes
}

# raise_end END OTHER
raise_end() {
	address add "$1"
	"$1" ip -batch - <<-END
		link set ${NETDEV[$1]} up
		neighbour add ${ADDRESS[$2]} lladdr ${MAC[$2]} dev ${NETDEV[$1]} nud stale
	END
	"$1" rdma link add "${DEVICE[$1]}" type rxe netdev "${NETDEV[$1]}"
	defer "$1" rdma link delete "${DEVICE[$1]}"
}

# For a protocol that works only in the first network namespace.
wire_in_one_namespace() {
	wire
	set_mtu
}

# For the selftests' wire.
set_mtu() { printf "link set %s mtu $MTU\n" w0 w1 | ip -batch -; }

# shape near|far|both [NETEM-OPTION...]: what happens to the packets that this end sends.
shape() {
	local end
	for end in ${1/both/near far}; do
		"$end" tc qdisc replace dev "${NETDEV[$end]}" root netem "${BASELINE[@]}" "${@:2}"
	done
}

# For a program that takes a count and not a time: delays the wire, so that $ROUND_TRIPS take about
# as long on any host.
pace_by_wire() {
	BASELINE=(delay 3ms)
	ROUND_TRIPS=$((TRAFFIC_MS / 10))
	shape both
}
