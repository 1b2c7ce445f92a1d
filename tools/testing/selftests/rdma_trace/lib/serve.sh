# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Reading the metrics of rdma-trace serve, and faults for it to find.

# scrape NAME: the page of the command that start_command began as NAME.
scrape() { busybox wget -qO- "$(grep -o 'http://127.0.0.1:[^ ]*' "$1.err")"; }

# metric NAME TEXT: the whole part of the sum of the series that begin with rdma_trace_TEXT.
metric() { scrape "$1" | awk -v start="rdma_trace_$2" 'index($0, start) == 1 { sum += $NF } END { printf "%.0f\n", int(sum) }'; }

# metric_reaches NAME TEXT LEAST
metric_reaches() { (($(metric "$1" "$2") >= $3)); }

# A connection to one of this host's own addresses is looped back. Rules can send it over the wire
# instead, on the kernels that have them.
route_by_rules() {
	wire
	ip -batch - <<-END
		route add $WIRE4_B dev w0 src $WIRE4_A table 10
		route add $WIRE4_A dev w1 src $WIRE4_B table 10
		rule add pref 10 iif lo lookup 10
		rule add pref 20 lookup local
		rule delete pref 0
	END
	defer ip rule delete pref 10
	defer ip rule delete pref 20
	defer ip rule add pref 0 lookup local
}

# The wire, with w0 in a network namespace. rxe works there only in new kernels.
route_by_namespace() {
	ip netns add client
	defer ip netns delete client
	ip link add w1 type veth peer name w0 netns client
	defer ip link delete w1
	printf '%s\n' "address add $WIRE4_B/24 dev w1" 'link set w1 up' | ip -batch -
	printf '%s\n' "address add $WIRE4_A/24 dev w0" 'link set w0 up' 'link set lo up' | ip -n client -batch -
	rdma_link wire1 rxe w1
	at_w0 rdma link add wire0 type rxe netdev w0
	defer rdma link delete wire0
}

# at_w0 COMMAND...
at_w0() {
	if [[ -e /run/netns/client ]]; then nsenter --net=/run/netns/client "$@"; else "$@"; fi
}

# nfs_over_wire DIR: a mount whose packets cross the wire, to the server at w1.
nfs_over_wire() {
	if ip rule list >/dev/null 2>&1; then
		route_by_rules
	else
		route_by_namespace
	fi
	nfs_server
	mkdir "$1"
	at_w0 mount -t nfs -o "vers=4,proto=rdma,port=$NFS_PORT" "$WIRE4_B:/" "$1"
	defer umount -c -i -f -l "$PWD/$1"
}

# nfs_trickle DIR: small writes, until the test ends.
nfs_trickle() {
	while :; do
		dd if=/dev/zero of="$1/trickle" bs=16k count=10 oflag=direct conv=notrunc status=none || true
		sleep 0.2
	done
}

# Each fault has a beginning and an end. For a hang, nfsd's threads wait for a stopped mountd.
hang_begin() {
	MOUNTD=$(pgrep -x rpc.mountd)
	kill -STOP "$MOUNTD"
	defer kill -CONT "$MOUNTD"
	exportfs -f
}

hang_end() { kill -CONT "$MOUNTD"; }
outage_begin() { nfs_server_stop; }
outage_end() { nfs_server_start; }

# impair [OPTION...]: netem on the server's end of the wire. The first call must precede the traffic.
# A link drops packets while it gets another qdisc, and rxe then fails their QP, with no tracer loaded too.
impair() { tc qdisc replace dev w1 root netem "$@"; }
loss_begin() { impair loss 5%; }
loss_end() { impair; }
delay_begin() { impair delay 150ms; }
delay_end() { impair; }

# Without a queue, veth tells the sender of each packet that the dead end drops, as no real link does.
# That would end the client's QP 1 too.
link_begin() {
	at_w0 tc qdisc replace dev w0 root pfifo
	ip link set w1 down
}

link_up() {
	ip link set w1 up
	! ip rule list >/dev/null 2>&1 || ip route replace "$WIRE4_A" dev w1 src "$WIRE4_B" table 10
}

# rxe leaves QP 1 in the error state if a packet cannot be sent, with no tracer loaded too. Only a new
# device accepts connections again.
link_end() {
	link_up
	rdma link delete wire1
	rdma link add wire1 type rxe netdev w1
}
