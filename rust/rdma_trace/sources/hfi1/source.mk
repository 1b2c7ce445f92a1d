# SPDX-License-Identifier: GPL-2.0

hfi1-config := $(CONFIG_INFINIBAND_HFI1)
hfi1-headers := $(addprefix drivers/infiniband/hw/hfi1/,hfi.h trace_tid.h)
hfi1-bindgen := --allowlist-type 'hfi1_qp_priv|ib_mig_state' \
	--allowlist-var 'PT_(EXPECTED|EAGER|INVALID|INVALID_FLUSH)' \
	--opaque-type 'ib_device|ib_(cq|pd|srq|mr|xrcd)|rvt_(driver_provided|ibport|mregion|swqe)' \
	--opaque-type 'hfi1_(pportdata|ctxtdata|asic_data|ahg_info|packet)|sdma_.*|send_context.*' \
	--opaque-type 'iowait|verbs_txreq'
