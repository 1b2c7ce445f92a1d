# SPDX-License-Identifier: GPL-2.0
#
# For the kernel's kselftest build. The rules are in Kbuild.

KDIR ?= $(or $(O),$(KBUILD_OUTPUT),$(abspath ../../../../..))

all:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) clean

.PHONY: all clean
