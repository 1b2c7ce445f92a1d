# SPDX-License-Identifier: GPL-2.0
#
# Entry points. The rules that build the module are in Kbuild; `make help` lists the targets.

export LINUX KDIR FLAVOUR TIMEOUT ICOUNT CPUS MEMORY APPEND WITHOUT ACCEL

kdir := $(or $(KDIR),/lib/modules/$(shell uname -r)/build)
kbuild = $(MAKE) -C '$(kdir)' M='$(CURDIR)' $(if $(O),MO='$(abspath $(O))' O=) \
	$$(scripts/check-kernel '$(kdir)')

modules:
	@scripts/check-kernel '$(kdir)' >/dev/null
	@+$(kbuild) modules

vm:
	@scripts/lab/vm $(if $(SCRIPT),'$(SCRIPT)')

selftest:
	@scripts/selftest $(TESTS)

bench:
	@scripts/bench $(BENCH)

.PHONY: modules vm selftest bench
