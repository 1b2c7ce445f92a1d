# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use the addresses
# Software RDMA devices. Every address is of a range reserved for documentation.

ADDR4=192.0.2.1
ADDR4_B=192.0.2.2
ADDR6=2001:db8::1
WIRE4_A=198.51.100.1
WIRE4_B=198.51.100.2
WIRE6_A=2001:db8:1::1
WIRE6_B=2001:db8:1::2

# rdma_link NAME rxe|siw NETDEV
rdma_link() {
	modprobe -a "${2/rxe/rdma_rxe}" ib_uverbs rdma_ucm
	rdma link add "$1" type "$2" netdev "$3"
	defer rdma link delete "$1"
}

# soft_device [rxe|siw]: soft0, which loops $ADDR4, $ADDR4_B and $ADDR6 back to itself.
soft_device() {
	[[ -z ${ON_OWN_DEVICE:-} ]] || return 0
	ip link add d0 type dummy
	defer ip link delete d0
	ip -batch - <<-END
		address add $ADDR4/24 dev d0
		address add $ADDR4_B/24 dev d0
		address add $ADDR6/64 dev d0 nodad
		link set d0 up
	END
	rdma_link soft0 "${1:-rxe}" d0
}

# wire: rxe devices wire0 and wire1 on the ends w0 and w1 of a veth pair, where netem works.
wire() {
	local end
	ip link add w0 type veth peer name w1
	defer ip link delete w0
	for end in all w0 w1; do
		sysctl -q "net.ipv4.conf.$end."{accept_local=1,rp_filter=0,arp_ignore=1}
	done
	defer sysctl -q net.ipv4.conf.all.{accept_local=0,arp_ignore=0}
	ip -batch - <<-END
		address add $WIRE4_A/24 dev w0
		address add $WIRE4_B/24 dev w1
		address add $WIRE6_A/64 dev w0 nodad
		address add $WIRE6_B/64 dev w1 nodad
		link set w0 up
		link set w1 up
	END
	rdma_link wire0 rxe w0
	rdma_link wire1 rxe w1
}

# ss would have the kernel load tcp_diag, and on an owner's machine nothing is to be loaded.
tcp_listening() { grep -qsE "$(printf ':%04X [0:]+ 0A ' "$1")" /proc/net/tcp{,6}; }
