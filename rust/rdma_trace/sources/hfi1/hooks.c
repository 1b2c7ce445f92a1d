// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints of hfi1 that driver.rs hooks.
 */

#include "hfi.h"
#include "trace_tid.h"

#include <rdma_trace/tracepoint.h>

#define QP(name) RDMA_TRACE_TRACEPOINT(name, TP_PROTO(struct rvt_qp *qp), TP_ARGS(qp))

QP(hfi1_opfn_state_conn_request);
QP(hfi1_opfn_state_sched_conn_request);
QP(hfi1_opfn_state_conn_response);
QP(hfi1_opfn_state_conn_reply);
QP(hfi1_opfn_state_conn_error);
QP(hfi1_sender_restart_rc);

#define DATA(name)								\
	RDMA_TRACE_TRACEPOINT(name, TP_PROTO(struct rvt_qp *qp, u8 capcode, u64 data),	\
			      TP_ARGS(qp, capcode, data))

DATA(hfi1_opfn_data_conn_request);
DATA(hfi1_opfn_data_conn_response);
DATA(hfi1_opfn_data_conn_reply);

RDMA_TRACE_TRACEPOINT(hfi1_opfn_param,
		      TP_PROTO(struct rvt_qp *qp, char remote, struct tid_rdma_params *param),
		      TP_ARGS(qp, remote, param));

#define MESSAGE(name)									\
	RDMA_TRACE_TRACEPOINT(name, TP_PROTO(struct rvt_qp *qp, const char *msg, u64 more),	\
			      TP_ARGS(qp, msg, more))

MESSAGE(hfi1_msg_opfn_conn_request);
MESSAGE(hfi1_msg_opfn_conn_error);

#define EXPECTED_TID(name)								\
	RDMA_TRACE_TRACEPOINT(name,							\
			      TP_PROTO(unsigned int ctxt, u16 subctxt, u32 rarr, u32 npages,	\
				       unsigned long va, unsigned long pa, dma_addr_t dma),	\
			      TP_ARGS(ctxt, subctxt, rarr, npages, va, pa, dma))

EXPECTED_TID(hfi1_exp_tid_reg);
EXPECTED_TID(hfi1_exp_tid_unreg);

RDMA_TRACE_TRACEPOINT(hfi1_exp_tid_inval,
		      TP_PROTO(unsigned int ctxt, u16 subctxt, unsigned long va, u32 rarr,
			       u32 npages, dma_addr_t dma),
		      TP_ARGS(ctxt, subctxt, va, rarr, npages, dma));
RDMA_TRACE_TRACEPOINT(hfi1_put_tid,
		      TP_PROTO(struct hfi1_devdata *dd, u32 index, u32 kind, unsigned long pa,
			       u16 order),
		      TP_ARGS(dd, index, kind, pa, order));
