# SPDX-License-Identifier: GPL-2.0

obj-m += trace_events_bench.o
trace_events_bench-y := $(addprefix trace_events_bench/,bench.o bench.trace.o peer.o)
CFLAGS_trace_events_bench/peer.o := -I$(src)/trace_events_bench
