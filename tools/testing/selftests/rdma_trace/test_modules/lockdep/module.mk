# SPDX-License-Identifier: GPL-2.0

ifneq ($(and $(CONFIG_PROVE_LOCKING),$(CONFIG_RDS_RDMA),$(wildcard $(srctree)/net/rds/rds.h),\
	$(wildcard $(srctree)/drivers/nvme/target/nvmet.h)),)
obj-m += lockdep/lockdep_waiver.o
CFLAGS_lockdep/lockdep_waiver.o := -I$(srctree)/net/rds -I$(srctree)/drivers/nvme/target
endif
