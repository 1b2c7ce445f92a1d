# SPDX-License-Identifier: GPL-2.0

ifdef CONFIG_PROVE_LOCKING
obj-m += lockdep/lockdep_waiver.o
endif
