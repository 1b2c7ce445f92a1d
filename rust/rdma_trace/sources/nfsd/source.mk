# SPDX-License-Identifier: GPL-2.0

nfsd-config := $(and $(CONFIG_SUNRPC_XPRT_RDMA),$(CONFIG_NFSD))
nfsd-headers := net/sunrpc/xprtrdma/xprt_rdma.h fs/nfsd/trace.h
nfsd-bindgen := --allowlist-type 'xprt_transports|sockaddr_in6?' --allowlist-var 'AF_INET6?' \
	--opaque-type 'ib_(device|pd|mr|srq)|rdma_cm_id|rpc_(xprt|xprt_switch)|auth_.*|cache_.*' \
	--opaque-type 'svc_(serv|pool|cred|xprt_ops|fh)'
