# SPDX-License-Identifier: GPL-2.0

ifdef KBUILD_EXTMOD
CONFIG_RDMA_TRACE := m
endif

crate := rust/rdma_trace/rdma_trace

obj-$(CONFIG_RDMA_TRACE) += rdma_trace.o
rdma_trace-y := $(crate).o $(crate).trace.o rust/rdma_trace/hooks/helpers.o
rdma_trace-$(CONFIG_FPROBE) += rust/rdma_trace/hooks/fprobe.o

ccflags-y += -I$(src)/include
ccflags-$(CONFIG_RDMA_TRACE_KUNIT_TEST) += -DCONFIG_RDMA_TRACE_KUNIT_TEST=1
rustflags-$(CONFIG_RDMA_TRACE_KUNIT_TEST) += --cfg CONFIG_RDMA_TRACE_KUNIT_TEST

include $(src)/rust/rdma_trace/sources/Makefile.sources

# In a kernel tree, trace_events is under the kernel's rust/, where other drivers can use it.
include $(firstword $(wildcard \
	$(addsuffix /rust/trace_events/Makefile.trace_events,$(src) $(srctree))))
