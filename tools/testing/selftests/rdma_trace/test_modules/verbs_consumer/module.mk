# SPDX-License-Identifier: GPL-2.0

ifdef CONFIG_INFINIBAND
obj-m += verbs_consumer/verbs_consumer.o
endif
