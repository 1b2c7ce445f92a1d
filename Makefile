# SPDX-License-Identifier: GPL-2.0
#
# Entry points. The rules that build the module are in Kbuild.

define help
With only Rust and a C compiler:
  make check                the tests that need no root and no guest
In the lab, which sets itself up (Documentation/lab.rst):
  make demo                 starve and break an NFS/RDMA mount, and show the trace
  make test                 the tests, on Debian's kernels; with LINT=1 the linters too
  make test-kernel          the tests that need a kernel of our own, and the in-tree build
  make test-all [PARTS=...] the slow tests, or some of them
  make lint | bench | stress
  make reference            write events.rst, findings.rst and causes.rst from the declarations
  make bindings             write the tools' bindings from the C headers
  make campaign RUNS= SEED= random faults, and whether the verdicts on them are right
  make selftest TESTS=...   some kselftests
  make -s vm [SCRIPT=file]  a script, or a shell, in the guest
With your own kernel, the running one by default (Documentation/install.rst):
  make KDIR=dir [O=dir]     build rdma_trace.ko
  make KDIR=dir install     install it and the command, with DESTDIR= and PREFIX=
  make KDIR=dir intree      copy it into a kernel source tree
  make KDIR=dir patches     write trace_events! as a series for that tree, in build/patches
  make KDIR=dir rustdoc | rust-analyzer | clean
  make KSRC=source ...      where a kernel's Rust metadata is made from, if its headers lack it
To give to others, in dist/:
  make deb                  Debian packages
  make dist                 the command for glibc 2.28 and later, on x86-64 and arm64
endef

export help LINUX KDIR FLAVOUR STOCK PEER TIMEOUT ICOUNT CPUS MEMORY APPEND WITHOUT ACCEL

# Our O= is not Kbuild's.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

kdir := $(or $(KDIR),/lib/modules/$(shell uname -r)/build)
# Kbuild refuses a second output directory for a source tree with products in it, as the lab needs.
out := $(abspath $(or $(O),build))
prepare = mkdir -p '$(out)' && tree=$$(scripts/prepare-kernel '$(kdir)' '$(out)/kernel')
kbuild = $(prepare) && $(MAKE) -C "$$tree" $$(scripts/check-kernel "$$tree") M='$(CURDIR)' MO='$(out)'

modules:
	@+$(kbuild) modules
	@$(if $(O),,install -C -m 644 build/rdma_trace.ko .)

install: modules
	@+$(kbuild) $(if $(DESTDIR),INSTALL_MOD_PATH='$(abspath $(DESTDIR))') modules_install
	@$(MAKE) -C tools $(if $(O),O='$(out)/tools') $(if $(DESTDIR),DESTDIR='$(abspath $(DESTDIR))') install

clean:
	@rm -rf build rdma_trace.ko
	@+$(if $(O),$(kbuild) clean)

rustdoc:
	@+$(kbuild) TRACE_EVENTS_DOC=y modules

rust-analyzer: modules
	@$(prepare) && scripts/rust-analyzer "$$tree" . '$(out)'
	@ln -sf '$(out)/rust-project.json' .

reference:
	@STOCK=$$(scripts/lab/run --stock) scripts/lab/run --kernel scripts/event-reference
	@scripts/lab/run sh -c 'make -s -C tools O=/lab/out && rdma-trace reference >Documentation/findings.rst && \
		rdma-trace reference --causes >Documentation/causes.rst'

bindings:
	@scripts/lab/run tools/generate-bindings

deb:
	@packaging/lab-debs

dist:
	@packaging/make-dist dist

intree:
	@scripts/intree '$(KDIR)'

patches:
	@upstream/series '$(KDIR)' '$(out)/patches'

demo:
	@scripts/demo.sh

check:
	@$(MAKE) --no-print-directory -C tools quick-check

# GNU make has a default for LINT.
test:
	@scripts/test $(if $(filter-out lint,$(LINT)),--lint)

test-kernel:
	@scripts/test --kernel

test-all:
	@scripts/test --slow $(PARTS)

lint:
	@scripts/lint

campaign:
	@scripts/campaign

stress:
	@scripts/stress

bench:
	@scripts/bench $(BENCH)

selftest:
	@scripts/selftest $(TESTS)

vm:
	@scripts/lab/vm $(if $(SCRIPT),'$(SCRIPT)')

help:
	@echo "$$help"

.PHONY: modules install deb dist clean rustdoc rust-analyzer reference bindings intree patches demo check test \
	test-kernel test-all lint stress bench campaign selftest vm help
