# SPDX-License-Identifier: GPL-2.0

nfs-config := $(CONFIG_SUNRPC_XPRT_RDMA)
nfs-headers := net/sunrpc/xprtrdma/xprt_rdma.h
nfs-bindgen := --allowlist-type 'xprt_transports|sockaddr_in6?|nfs_pgio_header' --allowlist-var 'AF_INET6?' \
	--opaque-type 'ib_(device|qp|cq|pd|mr)|rpcrdma_(ep|rep)|rpc_cred|rpc_xprt_ops|svc_.*|pnfs_.*' \
	--opaque-type 'nfs_(page|client|fattr|pgio_args|pgio_res|.*_ops|write_verifier)'
