# SPDX-License-Identifier: GPL-2.0

obj-m += trace_events_user.o
trace_events_user-y := trace_events_user/user.o trace_events_user/user.trace.o
