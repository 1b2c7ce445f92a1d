# SPDX-License-Identifier: GPL-2.0
#
# For the kernel's kselftest build, after `make KDIR=dir intree`.

TEST_PROGS := rdma_trace_test.sh
TEST_FILES := lib lib.sh test.d known-warnings
TEST_GEN_MODS_DIR := test_modules
EXTRA_CLEAN = $(OUTPUT)/bin

include ../lib.mk

all: programs

programs:
	mkdir -p $(OUTPUT)/bin
	$(MAKE) -C progs OUTPUT=$(OUTPUT)/bin

install: install_programs

install_programs: programs
	mkdir -p $(INSTALL_PATH)
	rsync -a $(OUTPUT)/bin $(INSTALL_PATH)/

.PHONY: programs install_programs
