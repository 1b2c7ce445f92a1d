# SPDX-License-Identifier: GPL-2.0

obj-m += trace_events_test.o
trace_events_test-y := trace_events/main.o trace_events/main.trace.o
