# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: an administrator resets the NVMe controller, or disconnects a second one
# variants: reset disconnect
# needs: controller
# at: nowhere

fault_begin() {
	if [[ $FAULT_VARIANT == reset ]]; then
		echo 1 >/sys/class/nvme/nvme0/reset_controller
	else
		echo "transport=rdma,traddr=$WIRE4_B,trsvcid=4420,nqn=$NVME_NQN,duplicate_connect" >/dev/nvme-fabrics
		nap 1200
		echo 1 >/sys/class/nvme/nvme1/delete_controller
	fi
}
