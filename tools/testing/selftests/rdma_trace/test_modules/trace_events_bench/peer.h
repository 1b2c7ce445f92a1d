/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The events of bench.rs, as one writes them in C.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM c_bench

#if !defined(_C_BENCH_H) || defined(TRACE_HEADER_MULTI_READ)
#define _C_BENCH_H

#include <linux/tracepoint.h>

void c_bench_scalar(u32 rounds, u64 b);
void c_bench_string(u32 rounds, const char *name, u64 b);
void c_bench_array(u32 rounds, const u32 *list, size_t len);

TRACE_EVENT(c_bench_scalar,
	    TP_PROTO(u32 a, u64 b),
	    TP_ARGS(a, b),
	    TP_STRUCT__entry(__field(u32, a)
			     __field(u64, b)),
	    TP_fast_assign(__entry->a = a;
			   __entry->b = b;),
	    TP_printk("a=%u b=%llu", __entry->a, __entry->b));

TRACE_EVENT(c_bench_string,
	    TP_PROTO(const char *name, u32 a, u64 b),
	    TP_ARGS(name, a, b),
	    TP_STRUCT__entry(__string(name, name)
			     __field(u32, a)
			     __field(u64, b)),
	    TP_fast_assign(__assign_str(name);
			   __entry->a = a;
			   __entry->b = b;),
	    TP_printk("name=%s a=%u b=%llu", __get_str(name), __entry->a, __entry->b));

TRACE_EVENT(c_bench_array,
	    TP_PROTO(u32 a, const u32 *list, size_t len),
	    TP_ARGS(a, list, len),
	    TP_STRUCT__entry(__field(u32, a)
			     __dynamic_array(u32, list, len)),
	    TP_fast_assign(__entry->a = a;
			   memcpy(__get_dynamic_array(list), list, len * sizeof(u32));),
	    TP_printk("a=%u list=%s", __entry->a, __print_dynamic_array(list, sizeof(u32))));

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE peer
#include <trace/define_trace.h>
