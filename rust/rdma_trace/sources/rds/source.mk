# SPDX-License-Identifier: GPL-2.0

rds-config := $(and $(CONFIG_RDS_RDMA),$(CONFIG_FPROBE),$(CONFIG_SYSFS))
rds-headers := net/rds/rds.h net/rds/ib.h
rds-bindgen := --allowlist-type 'rds_rdma_args|rds_atomic_args' \
	--allowlist-var 'RDS_RDMA_.*|RDS_CMSG_.*' \
	--opaque-type 'rds_sock|rds_transport|rds_mr|rds_cong_map|scatterlist'
