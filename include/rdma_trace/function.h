/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The C half of a hook on a driver's function. The Rust half is hooks/function.rs.
 */
#ifndef _RDMA_TRACE_FUNCTION_H
#define _RDMA_TRACE_FUNCTION_H

#include <linux/build_bug.h>
#include <linux/fprobe.h>
#include <rdma_trace/tracepoint.h>

/* The start of what Rust registers. @leave is NULL if the function's return is of no interest. */
struct rdma_trace_handlers {
	int (*enter)(void *handlers, const void *args, void *frame);
	void (*leave)(void *handlers, void *frame, unsigned long value);
};

struct rdma_trace_fprobe {
	struct fprobe fprobe;
	struct rdma_trace_handlers *handlers;
};

struct rdma_trace_fprobe *rdma_trace_fprobe_register(const char *symbol, fprobe_entry_cb thunk,
						     struct rdma_trace_handlers *handlers,
						     size_t frame_size);
unsigned long rdma_trace_fprobe_missed(const struct rdma_trace_fprobe *probe);
unsigned long rdma_trace_fprobe_unregister(struct rdma_trace_fprobe *probe);

/* A register holds one argument, unless that is wider than a register. */
#define RDMA_TRACE_LOAD_1(n, a)							\
	static_assert(sizeof(__args.a) <= sizeof(long));			\
	__args.a = (typeof(__args.a))ftrace_regs_get_argument(__regs, n)
#define RDMA_TRACE_LOAD_2(n, a, ...) RDMA_TRACE_LOAD_1(n, a); RDMA_TRACE_LOAD_1(n + 1, __VA_ARGS__)
#define RDMA_TRACE_LOAD_3(n, a, ...) RDMA_TRACE_LOAD_1(n, a); RDMA_TRACE_LOAD_2(n + 1, __VA_ARGS__)
#define RDMA_TRACE_LOAD_4(n, a, ...) RDMA_TRACE_LOAD_1(n, a); RDMA_TRACE_LOAD_3(n + 1, __VA_ARGS__)
#define RDMA_TRACE_LOAD(...) CONCATENATE(RDMA_TRACE_LOAD_, COUNT_ARGS(__VA_ARGS__))(0, __VA_ARGS__)

/*
 * Defines an fprobe's entry handler for functions of the same type as @model, which passes their
 * arguments to Rust in a structure.
 *
 * The compiler checks @type and @proto against @model, and bindgen gives Rust the structure, so a
 * kernel that changes the prototype fails the build. Being C, the handler also has the exact type
 * that kCFI expects. Nothing refers to a symbol of the driver.
 */
#define RDMA_TRACE_FUNCTION_LIKE(name, model, type, proto, args)			\
	static_assert(__builtin_types_compatible_p(typeof(model), type(proto)),	\
		      "the prototype of " #name " has changed");			\
	struct rdma_trace_args_##name {							\
		RDMA_TRACE_MEMBERS(proto)						\
	};										\
	typeof(*(fprobe_entry_cb)NULL) rdma_trace_thunk_##name;				\
	notrace int rdma_trace_thunk_##name(struct fprobe *__fprobe, unsigned long __ip,\
					    unsigned long __ret_ip,			\
					    struct ftrace_regs *__regs, void *__frame)	\
	{										\
		struct rdma_trace_handlers *__handlers =				\
			container_of(__fprobe, struct rdma_trace_fprobe, fprobe)->handlers; \
		struct rdma_trace_args_##name __args;					\
											\
		RDMA_TRACE_LOAD(args);							\
		return __handlers->enter(__handlers, &__args, __frame);			\
	}										\
	struct rdma_trace_args_##name

/* The same for the function @name, which a header of the driver declares. */
#define RDMA_TRACE_FUNCTION(name, type, proto, args) \
	RDMA_TRACE_FUNCTION_LIKE(name, name, type, PARAMS(proto), PARAMS(args))

#endif /* _RDMA_TRACE_FUNCTION_H */
