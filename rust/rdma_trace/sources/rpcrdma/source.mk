# SPDX-License-Identifier: GPL-2.0

rpcrdma-config := $(CONFIG_SUNRPC_XPRT_RDMA)
rpcrdma-headers := net/sunrpc/xprtrdma/xprt_rdma.h
rpcrdma-bindgen := --allowlist-type 'rpc_display_format_t|xprt_transports|rdma_cm_event_type' \
	--allowlist-type 'sockaddr_in6?' \
	--allowlist-var 'XPRT_CLOSE_WAIT|ECONNABORTED|ECONNREFUSED|ENETUNREACH|ENODEV' \
	--opaque-type 'ib_device|rpc_task|rpc_clnt|rpc_cred|rpc_xprt_ops|svc_.*'
