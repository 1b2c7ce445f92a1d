/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What takes the place of trace_event_raw_init() and trace_event_reg() in the classes of a block
 * that has a watcher.
 */
#ifndef _RUST_TRACE_WATCHER_H
#define _RUST_TRACE_WATCHER_H

#include <linux/perf_event.h>
#include <linux/trace_events.h>
/* patch: none */
#include <linux/version.h>

#ifdef CONFIG_PERF_EVENTS
/*
 * perf lets any user count an event in a task of their own. A watcher acts for the whole machine,
 * so counting takes the same right as tracing.
 */
static inline int rust_trace_watched_perf_perm(struct trace_event_call *call,
					       struct perf_event *event)
{
	/* An inherited event was checked when it was opened. Refusing it would fail a fork. */
	if (event->parent)
		return 0;
	/* patch: none */
	/* Modules can call perf_allow_tracepoint() only from Linux 7.3. */
	if (LINUX_VERSION_MAJOR == 7 && LINUX_VERSION_PATCHLEVEL < 3)
		return perfmon_capable() ? 0 : -EPERM;
	return perf_allow_tracepoint();
}
#endif

/* TRACE_EVENT_PERF_PERM() does this from an initcall, which a module cannot have. */
static inline int rust_trace_watched_init(struct trace_event_call *call)
{
#ifdef CONFIG_PERF_EVENTS
	call->perf_perm = rust_trace_watched_perf_perm;
#endif
	return trace_event_raw_init(call);
}

/* perf's other operations come in atomic context, and change nothing that a watcher follows. */
static inline int rust_trace_watched_reg(struct trace_event_call *call, enum trace_reg type,
					 void *data, int (*settled)(void))
{
	int ret = trace_event_reg(call, type, data);
	enum trace_reg undo;

	switch (type) {
	case TRACE_REG_REGISTER:
		undo = TRACE_REG_UNREGISTER;
		break;
#ifdef CONFIG_PERF_EVENTS
	case TRACE_REG_PERF_REGISTER:
		undo = TRACE_REG_PERF_UNREGISTER;
		break;
	case TRACE_REG_PERF_UNREGISTER:
#endif
	case TRACE_REG_UNREGISTER:
		settled();
		return ret;
	default:
		return ret;
	}
	if (ret)
		return ret;
	ret = settled();
	if (ret) {
		trace_event_reg(call, undo, data);
		settled();
	}
	return ret;
}

#endif /* _RUST_TRACE_WATCHER_H */
