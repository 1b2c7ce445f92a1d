# SPDX-License-Identifier: GPL-2.0
#
# Programs that the tests run: one for each C or Rust file here. A C file names the libraries it
# needs in a line such as "// libs: -libverbs".

OUTPUT ?= $(CURDIR)
RUSTC ?= rustc
CFLAGS += -O2 -g -Wall -Wextra -Werror

all: $(addprefix $(OUTPUT)/,$(basename $(wildcard *.c *.rs)))

$(OUTPUT)/%: %.c $(wildcard *.h)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $(shell sed -n 's|^// libs: ||p' $<)

$(OUTPUT)/%: %.rs
	$(RUSTC) --edition 2021 -O -D warnings -C strip=debuginfo -o $@ $<

.PHONY: all
