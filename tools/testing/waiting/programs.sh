# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What a program did to its own objects, and programs that are easily passed over.

CASES+=(leaks many_in_use unacknowledged refused_posts replaced_memory datagrams_only)
# Soft-RoCE works only in the first network namespace before Linux 7.
[[ $(uname -r) == [56].* ]] || CASES+=(other_namespace)

leaks() {
	local usual
	soft_device
	# Soft-RoCE allows a million QPs. Each takes two mappings, so a limit on those stands in for an adapter's.
	usual=$(sysctl -n vm.max_map_count)
	defer sysctl -q "vm.max_map_count=$usual"
	sysctl -q vm.max_map_count=600
	judge qps-leak uverbs_misuse leak-qps
	says qps-leak 'leak this_host' 'holds [0-9]{3} QPs and has destroyed none'
	sysctl -q "vm.max_map_count=$usual"
	judge regions-leak prlimit --memlock=1048576 setpriv --bounding-set=-ipc_lock uverbs_misuse leak-regions
	says regions-leak 'leak this_host' 'memory regions and has destroyed none' 'RLIMIT_MEMLOCK'
}

many_in_use() {
	soft_device
	judge many-in-use uverbs_misuse many-in-use
	assert_incidents many-in-use.json
}

unacknowledged() {
	local kind
	soft_device
	for kind in completion:ibv_destroy_cq address:rdma_destroy_id; do
		spawn rdma-trace run -- uverbs_misuse "unacknowledged-${kind%:*}" >out
		wait_for 30 grep -q waiting out
		ask late
		says late 'unacknowledged_event this_host' "blocked in ${kind#*:}"
		pkill -x uverbs_misuse
		rm out
	done
	judge event-unacknowledged timeout 4 uverbs_misuse unacknowledged-completion
	says event-unacknowledged 'unacknowledged_event this_host' ibv_ack_cq_events
}

refused_posts() {
	soft_device
	judge send-too-many-pieces uverbs_misuse too-many-pieces
	says send-too-many-pieces 'send_too_large this_host' 'num_sge is 9'
	judge send-too-long-inline uverbs_misuse too-long-inline
	says send-too-long-inline 'send_too_large this_host' 'inline length is 900'
	judge send-after-fork uverbs_misuse posts-after-fork
	says send-after-fork 'used_after_fork this_host'
}

replaced_memory() {
	soft_device
	judge memory-replaced uverbs_misuse replaces-its-memory
	says memory-replaced 'memory_unmapped this_host' '64.0 KiB'
}

# pingpong PROGRAM DEVICE [WRAPPER...]: both ends, for as long as the case lasts. The client is $!.
pingpong() {
	spawn "${@:3}" "$1" -d "$2" -g 1 -s 512 -e -n 100000000 >/dev/null
	SERVER=$!
	sleep 1
	spawn "${@:3}" "$1" -d "$2" -g 1 -s 512 -e -n 100000000 127.0.0.1 >/dev/null
	sleep 1.5
}

datagrams_only() {
	soft_device
	nfs_server
	nfs_mount "$ADDR4" mnt
	pingpong ibv_ud_pingpong soft0
	kill "$SERVER"
	writer mnt/file
	ask datagrams-only
	verdict_is datagrams-only unknown
	pick summary '.caveats[]' datagrams-only.json >caveats
	assert_grep '^ibv_ud_pingpong has a datagram QP whose' caveats
}

other_namespace() {
	modprobe ib_core
	wait_for 30 rdma system set netns exclusive
	defer wait_for 30 rdma system set netns shared
	soft_device
	ip netns add pod
	defer ip netns delete pod
	if ! rdma dev set soft0 netns pod 2>/dev/null; then
		# Only a driver that can disassociate its users may move. Soft-RoCE then makes a device in place.
		ip -n pod -batch - <<-END
			link add d1 type dummy
			address add $ADDR4_B/24 dev d1
			link set d1 up
		END
		ip netns exec pod rdma link add pod0 type rxe netdev d1
		defer ip netns exec pod rdma link delete pod0
	fi
	ip -n pod link set lo up
	pingpong ibv_rc_pingpong "$(ip netns exec pod ls /sys/class/infiniband)" ip netns exec pod
	kill -STOP "$SERVER"
	defer kill -CONT "$SERVER"
	ask stopped-in-a-pod
	says stopped-in-a-pod 'process_stopped this_host' "ibv_rc_pingpong\[$SERVER\]"
}
