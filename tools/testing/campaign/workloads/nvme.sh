# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: direct I/O on an NVMe/RDMA namespace
# variants: write read parallel
# offers: restart disk controller two_guests
# counted-as: nvme

workload_setup() {
	local namespace
	wire_in_one_namespace
	far timed_disk backing "$DISK_MS"
	far nvme_target "$WIRE4_B" /dev/backing
	nvme_connect "$WIRE4_B,host_traddr=$WIRE4_A"
	namespace=$(nvme_disk 1)
	# Two writes that the block layer merges would be one command.
	echo 2 | tee /sys/block/nvme*/queue/nomerges >/dev/null
	# An open waits for the search for partitions, whose reads are not the workload's.
	nap 300
	: <"$namespace"
	case $WORKLOAD_VARIANT in
	parallel) PROGRAM=(campaign_files "$namespace" "$TRAFFIC_MS" write 32768 4) ;;
	*) PROGRAM=(campaign_files "$namespace" "$TRAFFIC_MS" "$WORKLOAD_VARIANT" 8192 1) ;;
	esac
}

peer_kill() { nvme_withdraw; }
peer_restart() { nvme_offer; }

# A target has no process to stop, but its namespace can be taken away.
peer_stop() { echo 0 >"$NVMET/subsystems/$NVME_NQN/namespaces/1/enable"; }
peer_continue() { echo 1 >"$NVMET/subsystems/$NVME_NQN/namespaces/1/enable"; }
