# SPDX-License-Identifier: GPL-2.0

rvt-config := $(CONFIG_INFINIBAND_RDMAVT)
rvt-headers := drivers/infiniband/sw/rdmavt/trace_rvt.h
rvt-bindgen := --allowlist-var IB_DEVICE_NAME_MAX \
	--opaque-type 'ib_device_ops|ib_core_device|ib_port_data|rvt_driver_provided' \
	--opaque-type 'rvt_(qp|ibport|mregion).*'
