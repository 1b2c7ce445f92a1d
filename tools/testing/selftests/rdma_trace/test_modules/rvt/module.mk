# SPDX-License-Identifier: GPL-2.0

ifdef CONFIG_INFINIBAND_RDMAVT
obj-m += rvt_standin.o
rvt_standin-y := rvt/driver.o
endif
