# SPDX-License-Identifier: GPL-2.0

hfi1-dir := $(srctree)/drivers/infiniband/hw/hfi1

ifneq ($(and $(CONFIG_INFINIBAND_HFI1),$(CONFIG_KPROBES),$(wildcard $(hfi1-dir)/hfi.h)),)
obj-m += hfi1_standin.o
hfi1_standin-y := hfi1/adapter.o hfi1/driver.o hfi1/qp.o hfi1/tids.o
$(foreach object,$(hfi1_standin-y),$(eval CFLAGS_$(object) += -I$(hfi1-dir)))
endif
