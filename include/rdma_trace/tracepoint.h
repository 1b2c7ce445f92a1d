/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The C half of a hook on a driver's tracepoint. The Rust half is hooks/tracepoint.rs.
 */
#ifndef _RDMA_TRACE_TRACEPOINT_H
#define _RDMA_TRACE_TRACEPOINT_H

#include <linux/args.h>
#include <linux/stringify.h>
#include <linux/tracepoint.h>

/* The start of what Rust gives a tracepoint as its probe's data. */
struct rdma_trace_probe {
	void (*call)(void *probe, const void *args);
};

#define RDMA_TRACE_MEMBERS_1(a) a;
#define RDMA_TRACE_MEMBERS_2(a, ...) a; RDMA_TRACE_MEMBERS_1(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_3(a, ...) a; RDMA_TRACE_MEMBERS_2(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_4(a, ...) a; RDMA_TRACE_MEMBERS_3(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_5(a, ...) a; RDMA_TRACE_MEMBERS_4(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_6(a, ...) a; RDMA_TRACE_MEMBERS_5(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_7(a, ...) a; RDMA_TRACE_MEMBERS_6(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS_8(a, ...) a; RDMA_TRACE_MEMBERS_7(__VA_ARGS__)
#define RDMA_TRACE_MEMBERS(...) \
	CONCATENATE(RDMA_TRACE_MEMBERS_, COUNT_ARGS(__VA_ARGS__))(__VA_ARGS__)

/* Two sources can hook one tracepoint, so each has a symbol of its own for the probe. */
#define RDMA_TRACE_PROTOTYPE(function, ...) \
	void function(__VA_ARGS__) asm(#function "_" __stringify(RDMA_TRACE_SOURCE))

/*
 * Defines a probe for the tracepoint @name, which passes its arguments to Rust in a structure.
 *
 * The compiler checks @proto against the driver's trace header, and bindgen gives Rust the
 * structure, so a kernel that changes the tracepoint fails the build. Being C, the probe also has
 * the exact type that kCFI expects. Nothing refers to a symbol of the driver.
 */
#define RDMA_TRACE_TRACEPOINT(name, proto, args)				\
	struct rdma_trace_args_##name {						\
		RDMA_TRACE_MEMBERS(proto)					\
	};									\
	RDMA_TRACE_PROTOTYPE(rdma_trace_thunk_##name, void *__probe, proto);	\
	notrace void rdma_trace_thunk_##name(void *__probe, proto)		\
	{									\
		const struct rdma_trace_args_##name __args = { args };		\
										\
		check_trace_callback_type_##name(rdma_trace_thunk_##name);	\
		((struct rdma_trace_probe *)__probe)->call(__probe, &__args);	\
	}									\
	struct rdma_trace_args_##name

#endif /* _RDMA_TRACE_TRACEPOINT_H */
