// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints of rpcrdma, sunrpc and nfsd that driver.rs hooks.
 */

#include <linux/sunrpc/svc_rdma.h>
#include "xprt_rdma.h"

#include <trace/events/rpcrdma.h>
/* Both headers define it, each for itself. */
#undef DEFINE_ACCEPT_EVENT
#include <trace/events/sunrpc.h>
#include "trace.h"
#include <rdma_trace/tracepoint.h>

#define COMPLETION(name)								\
	RDMA_TRACE_TRACEPOINT(name,							\
			      TP_PROTO(const struct ib_wc *wc, const struct rpc_rdma_cid *cid),	\
			      TP_ARGS(wc, cid))

COMPLETION(svcrdma_wc_recv);
COMPLETION(svcrdma_wc_recv_flush);
COMPLETION(svcrdma_wc_recv_err);
COMPLETION(svcrdma_wc_read_flush);
COMPLETION(svcrdma_wc_read_err);
COMPLETION(svcrdma_wc_send_flush);
COMPLETION(svcrdma_wc_send_err);

RDMA_TRACE_TRACEPOINT(svcrdma_decode_rqst,
		      TP_PROTO(const struct svc_rdma_recv_ctxt *ctxt, __be32 *p,
			       unsigned int hdrlen),
		      TP_ARGS(ctxt, p, hdrlen));
RDMA_TRACE_TRACEPOINT(svcrdma_wc_read,
		      TP_PROTO(const struct ib_wc *wc, const struct rpc_rdma_cid *cid,
			       unsigned int totalbytes, ktime_t posttime),
		      TP_ARGS(wc, cid, totalbytes, posttime));
RDMA_TRACE_TRACEPOINT(svcrdma_sq_full,
		      TP_PROTO(const struct svcxprt_rdma *rdma, const struct rpc_rdma_cid *cid),
		      TP_ARGS(rdma, cid));
RDMA_TRACE_TRACEPOINT(svcrdma_post_send, TP_PROTO(const struct svc_rdma_send_ctxt *ctxt),
		      TP_ARGS(ctxt));
RDMA_TRACE_TRACEPOINT(svcrdma_wc_send, TP_PROTO(const struct rpc_rdma_cid *cid), TP_ARGS(cid));

RDMA_TRACE_TRACEPOINT(svc_process, TP_PROTO(const struct svc_rqst *rqst, const char *name),
		      TP_ARGS(rqst, name));
RDMA_TRACE_TRACEPOINT(svc_drop, TP_PROTO(const struct svc_rqst *rqst), TP_ARGS(rqst));
RDMA_TRACE_TRACEPOINT(svc_send, TP_PROTO(const struct svc_rqst *rqst, int status),
		      TP_ARGS(rqst, status));

#define FILE_IO(name)									\
	RDMA_TRACE_TRACEPOINT(name,							\
			      TP_PROTO(struct svc_rqst *rqst, struct svc_fh *fh, u64 offset,	\
				       u32 len),					\
			      TP_ARGS(rqst, fh, offset, len))

FILE_IO(nfsd_read_start);
FILE_IO(nfsd_write_start);
