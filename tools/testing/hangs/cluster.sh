# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Hosts in one guest. Each is a network namespace that sees only its own rxe device. Their packets go
# through a router, and a second network, which never fails, joins them to this namespace.
#
# Before Linux 7, rxe works only in the first namespace. There all nodes see all devices.

is_shared() { [[ ${lab_kernel:-} == stock-[56].* ]]; }

# address HOST: where the node with that number, from 1, is on the second network.
address() { if is_shared; then echo 127.0.0.1; else echo "203.0.113.$((4 * $1 + 1))"; fi; }

# Sets ENTER to what runs a command on that node.
entry_to() {
	ENTER=(env "UCX_NET_DEVICES=rxe$1:1")
	is_shared || ENTER+=(nsenter --net="/run/netns/node$1" --mount="/run/mounts/node$1" --wd="$PWD")
}

# on HOST COMMAND...
on() {
	entry_to "$1"
	"${ENTER[@]}" "${@:2}"
}

router() { nsenter --net=/run/netns/router "$@"; }

add_namespace() {
	ip netns add "node$1"
	touch "/run/mounts/node$1"
	ip -batch - <<-END
		link set eth$1 netns node$1
		link add node$1 type veth peer name management netns node$1
		address add 203.0.113.$((4 * $1 + 2))/30 dev node$1
		link set node$1 up
	END
	# A namespace's devices are only in a sysfs that was mounted there.
	taskset 1 nsenter --net="/run/netns/node$1" unshare --mount="/run/mounts/node$1" sh -ec "
		mount -t sysfs sysfs /sys
		mount -t tracefs tracefs /sys/kernel/tracing
		mount -t debugfs debugfs /sys/kernel/debug
		printf '%s\n' 'link set lo up' 'link set management up' 'address add $(address "$1")/30 dev management' \
			'route add 203.0.113.0/24 via 203.0.113.$((4 * $1 + 2))' | ip -batch -"
}

add_node() {
	local n=$1 own=198.51.100.$((4 * $1 + 1)) gateway=198.51.100.$((4 * $1 + 2)) table=main
	ip link add "eth$n" type veth peer name "port$n" netns router
	printf '%s\n' "address add $gateway/30 dev port$n" "link set port$n up" | router ip -batch -
	if is_shared; then
		table=$((10 + n))
		sysctl -q "net.ipv4.conf."{all,"eth$n"}.{accept_local=1,rp_filter=0}
		ip rule add pref 10 iif lo from "$own" lookup "$table"
		# RDMA CM looks the way back up by the interface on which a request came.
		ip rule add pref 10 oif "eth$n" lookup "$table"
	else
		add_namespace "$n"
	fi
	on "$n" ip -batch - <<-END
		address add $own/30 dev eth$n
		link set eth$n up
		route add 198.51.100.0/24 via $gateway table $table
	END
	on "$n" rdma link add "rxe$n" type rxe netdev "eth$n"
	is_shared || rdma dev set "rxe$n" netns "node$n"
}

# cluster COUNT
cluster() {
	local n
	modprobe -a ib_uverbs rdma_rxe sch_netem
	command_setup
	is_shared || rdma system set netns exclusive
	mkdir -p /run/mounts
	mount --bind --make-private /run/mounts /run/mounts
	ip netns add router
	sysctl -q net.ipv4.ip_forward=1
	router sysctl -q net.ipv4.ip_forward=1
	! is_shared || printf '%s\n' 'rule add pref 20 lookup local' 'rule delete pref 0' | ip -batch -
	for ((n = 1; n <= $1; n++)); do
		add_node "$n"
	done
}

# mpi_run COUNT COMMAND...: Open MPI over UCX, as $LAUNCHER, with a rank on each of the first nodes. It prints to
# job.out. UCX's check of a datagram's GID fails on rxe.
mpi_run() {
	local n
	for ((n = 1; n <= $1; n++)); do
		entry_to "$n"
		echo "exec ${ENTER[*]@Q} ${*:2}" >"rank$((n - 1))"
	done
	is_shared || export PMIX_MCA_ptl_base_if_include=node1 PMIX_MCA_ptl_base_remote_connections=1 \
		PRTE_MCA_pmix_server_remote_connections=1
	: >job.out
	# shellcheck disable=SC2016 # for each rank's shell, as mpirun crashes if given a command for each
	UCX_TLS=rc_verbs,ud_verbs,self UCX_UD_ETH_DGID_CHECK=n mpirun --allow-run-as-root --oversubscribe \
		--bind-to none --mca mpi_yield_when_idle 1 --mca pml ucx --mca pml_ucx_tls any \
		--mca pml_ucx_devices any --mca btl self -np "$1" sh -c '. "./rank$OMPI_COMM_WORLD_RANK"' >job.out 2>&1 </dev/null &
	LAUNCHER=$!
	defer kill -KILL "$LAUNCHER"
}

# start_recorders DIR NODE...: the guest has one name, so each recorder gets a namespace for its node's.
start_recorders() {
	local n
	RECORDERS=()
	for n in "${@:2}"; do
		: >"record$n.err"
		entry_to "$n"
		# shellcheck disable=SC2016 # for the node's shell
		"${ENTER[@]}" unshare --uts sh -c 'hostname "$0" && exec rdma-trace record -o "$1/"' "node$n" "$1" 2>"record$n.err" &
		RECORDERS+=($!)
	done
	for n in "${@:2}"; do
		wait_for 60 grep -q 'recording to' "record$n.err"
	done
}

stop_recorders() {
	kill -INT "${RECORDERS[@]}"
	wait "${RECORDERS[@]}"
}
