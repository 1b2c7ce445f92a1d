# SPDX-License-Identifier: GPL-2.0
#
# Says which sources of events cannot be built against the kernel in $(kdir), and why. It asks the
# rules that the build itself uses.

srctree := $(firstword $(wildcard $(kdir)/source $(dir $(kdir))source) $(kdir))

report:
	@$(foreach s,$(filter-out $(sources),$(sources-all)),echo "rdma_trace: leaving out $s: $(call why,$s)";) :

why = $(if $($1-config),$(call lacks,$1),the kernel is not configured for it)
lacks = it needs the private headers of a full kernel tree ($(firstword $(call source-lacks,$1)))

include $(kdir)/include/config/auto.conf
include $(src)/rust/rdma_trace/sources/Makefile.sources
