# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use $DISK
# Disks of a known speed, an NVMe/RDMA target, and a host of it.

NVME_NQN=nqn.2000-01.org.example:disk
NVMET=/sys/kernel/config/nvmet

# timed_disk NAME MILLISECONDS [BLOCK_SIZE]: a disk in memory that takes that long for each request,
# as $DISK.
timed_disk() {
	local config=/sys/kernel/config/nullb/$1
	modprobe null_blk nr_devices=0
	mkdir "$config"
	defer rmdir "$config"
	echo 64 >"$config/size"
	echo "${3:-512}" >"$config/blocksize"
	echo 1 >"$config/memory_backed"
	echo 256 >"$config/hw_queue_depth"
	echo $(($2 ? 2 : 0)) >"$config/irqmode"
	echo $(($2 * 1000000)) >"$config/completion_nsec"
	echo 1 >"$config/power"
	DISK=/dev/$1
	# Older kernels name it by its number.
	if [[ ! -b $DISK ]]; then
		ln -s "nullb$(<"$config/index")" "$DISK"
		defer rm "$DISK"
	fi
}

# nvme_target ADDRESS DISK...: each is a namespace, from 1.
nvme_target() {
	local subsystem=$NVMET/subsystems/$NVME_NQN number=0 disk
	modprobe nvmet_rdma
	mkdir "$subsystem" "$NVMET/ports/1"
	defer rmdir "$subsystem" "$NVMET/ports/1"
	echo 1 >"$subsystem/attr_allow_any_host"
	for disk in "${@:2}"; do
		mkdir "$subsystem/namespaces/$((++number))"
		defer rmdir "$subsystem/namespaces/$number"
		echo -n "$disk" >"$subsystem/namespaces/$number/device_path"
		echo 1 >"$subsystem/namespaces/$number/enable"
	done
	echo ipv4 >"$NVMET/ports/1/addr_adrfam"
	echo rdma >"$NVMET/ports/1/addr_trtype"
	echo "$1" >"$NVMET/ports/1/addr_traddr"
	echo 4420 >"$NVMET/ports/1/addr_trsvcid"
	nvme_offer
	defer nvme_withdraw
}

nvme_offer() { ln -s "$NVMET/subsystems/$NVME_NQN" "$NVMET/ports/1/subsystems/"; }

nvme_withdraw() { rm "$NVMET/ports/1/subsystems/$NVME_NQN"; }

# nvme_connect ADDRESS[,OPTION...] [NQN]: as the controller nvme0.
nvme_connect() {
	modprobe nvme_rdma
	echo "transport=rdma,traddr=$1,trsvcid=4420,nqn=${2:-$NVME_NQN},reconnect_delay=1" >/dev/nvme-fabrics || return
	defer sh -c 'echo 1 >/sys/class/nvme/nvme0/delete_controller'
	wait_for 30 nvme_disk 1 >/dev/null
}

# nvme_by_tcp DISK: offers it by TCP too, in a subsystem of its own, and connects as nvme1.
nvme_by_tcp() {
	local subsystem=$NVMET/subsystems/$NVME_NQN.tcp port=$NVMET/ports/2
	modprobe -a nvmet_tcp nvme_tcp
	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	defer rmdir "$subsystem/namespaces/1" "$subsystem" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo -n "$1" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo ipv4 >"$port/addr_adrfam"
	echo tcp >"$port/addr_trtype"
	echo 127.0.0.1 >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
	defer rm "$port/subsystems/$NVME_NQN.tcp"
	echo "transport=tcp,traddr=127.0.0.1,trsvcid=4420,nqn=$NVME_NQN.tcp" >/dev/nvme-fabrics
	defer sh -c 'echo 1 >/sys/class/nvme/nvme1/delete_controller'
	wait_for 30 test -b /dev/nvme1n1
}

# nvme_disk NAMESPACE: prints its block device. The kernel scans namespaces in parallel, and numbers
# the devices in the order in which they appear.
nvme_disk() {
	local nsid
	nsid=$(grep -lsx "$1" /sys/block/nvme0n*/nsid) || return
	nsid=${nsid%/nsid}
	[[ -b /dev/${nsid##*/} ]] && echo "/dev/${nsid##*/}"
}
