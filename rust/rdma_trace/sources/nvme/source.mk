# SPDX-License-Identifier: GPL-2.0

nvme-config := $(and $(CONFIG_NVME_RDMA),$(CONFIG_FPROBE),$(CONFIG_SYSFS))
nvme-headers := drivers/nvme/host/nvme.h drivers/nvme/host/trace.h
nvme-bindgen := --allowlist-type 'nvme_request|nvme_opcode|nvmf_fabrics_opcode' \
	--opaque-type 'ib_(cq|qp)|bio|gendisk|block_device|queue_limits|blk_mq_(ctx|tags|tag_set|ops)' \
	--opaque-type 'elevator_.*|blkcg_gq|io_cq|nvme_(subsystem|ns|ns_head)|nvmf_ctrl_options'
