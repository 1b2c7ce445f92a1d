# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: direct I/O on an NFSv4 mount; "mount" also mounts and unmounts while it is watched
# variants: write read parallel mount
# offers: restart disk queues two_guests
# counted-as: nfs

# The peer. SIGUSR1 stops the server, and SIGUSR2 starts it again.
nfs_peer() {
	begin_test
	nfs_server
	head -c 256K /dev/zero >"$EXPORT/file"
	trap 'nfs_server_stop; echo stopped' USR1
	trap 'nfs_server_start' USR2
	# A write takes the disk two requests, for the data and for the inode.
	((DISK_MS == 0)) || export_disk slow $((DISK_MS / 2))
	echo ready
	while :; do nap 100; done
}
export -f nfs_peer

workload_setup() {
	local options=vers=4,proto=rdma,port=$NFS_PORT share=$WIRE4_B:/
	((DISK_MS == 0)) || share+=slow
	far_wire
	[[ -z ${SLOTS:-} ]] || set_knob /sys/module/nfs/parameters/max_session_slots "$SLOTS"
	# shellcheck disable=SC2016 # the peer expands it
	start_peer unshare --mount bash -c '. "$0/guest/lib.sh" && nfs_peer' "$CAMPAIGN"
	mkdir mnt
	defer nfs_abandon
	case $WORKLOAD_VARIANT in
	write) PROGRAM=(campaign_files mnt/file "$TRAFFIC_MS" write 8192 1) ;;
	read) PROGRAM=(campaign_files mnt/file "$TRAFFIC_MS" read 8192 1) ;;
	parallel) PROGRAM=(campaign_files mnt/file "$TRAFFIC_MS" write 32768 4) ;;
	mount)
		PROGRAM=(sh -ec "mount -t nfs -o $options $share mnt
			campaign_files mnt/file $TRAFFIC_MS write 8192 1; umount mnt")
		return
		;;
	esac
	mount -t nfs -o "$options" "$share" mnt
}

# Without the shutdown, the client would go on calling a server that is gone.
nfs_abandon() {
	local switch
	for switch in /sys/fs/nfs/[0-9]*/shutdown; do
		echo 1 >"$switch"
	done
	umount -c -i -f -l "$SCRATCH/mnt"
	within 3000 no_rdma_transport
}

# The program's calls are not the only RPCs, so the count is the NFS client's own.
workload_counters() {
	[[ $WORKLOAD_VARIANT == mount ]] ||
		awk '/^\t *[A-Z_]+: / && NF == 10 { all += $2; bad += $10 } END { print "good=" all - bad, "all=" all }' \
			/proc/self/mountstats
}

workload_counts_all() { [[ $WORKLOAD_VARIANT != mount ]]; }

peer_kill() {
	kill -USR1 "$PEER"
	within 10000 has_text peer.out stopped
}

peer_threads() { nsenter --target "$PEER" --mount --net rpc.nfsd "$1"; }

peer_restart() { kill -USR2 "$PEER"; }

# nfsd's threads take no signals, but they wait for mountd once their cache of exports is empty.
peer_stop() {
	MOUNTD=$(pgrep -P "$PEER" -x rpc.mountd)
	kill -STOP "$MOUNTD"
	far exportfs -f
}

peer_continue() { kill -CONT "$MOUNTD"; }
