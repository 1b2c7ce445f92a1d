// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint of rdmavt that driver.rs hooks.
 */

#include "trace_rvt.h"

#include <rdma_trace/tracepoint.h>

RDMA_TRACE_TRACEPOINT(rvt_dbg, TP_PROTO(struct rvt_dev_info *rdi, const char *msg),
		      TP_ARGS(rdi, msg));
