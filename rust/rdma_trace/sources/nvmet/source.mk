# SPDX-License-Identifier: GPL-2.0

nvmet-config := $(and $(CONFIG_NVME_TARGET_RDMA),$(CONFIG_FPROBE),$(CONFIG_SYSFS))
nvmet-headers := drivers/nvme/target/nvmet.h drivers/nvme/target/trace.h
nvmet-bindgen := --allowlist-type 'nvme_opcode|nvmf_fabrics_opcode' --allowlist-item NVMF_TRTYPE_RDMA \
	--opaque-type 'bio|kiocb|request|percpu_ref|key|nvmet_(ns|port|subsys|pr_.*)'
