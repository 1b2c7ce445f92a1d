// SPDX-License-Identifier: GPL-2.0
/* Reaches libibverbs as NCCL does, and checks that dlsym() and dlvsym() keep their meaning. */
#define _GNU_SOURCE
#include <dlfcn.h>

static void *lookup(const char *name);
#define VERB(name) ((typeof(&(name)))lookup(#name))
#include "uverbs.h"

static void *library;
static int versioned;

static void *lookup(const char *name)
{
	void *symbol = versioned ? dlvsym(library, name, "IBVERBS_1.1") : dlsym(library, name);

	CHECK(symbol && !dlerror());
	return symbol;
}

static int defined_in(void *symbol, const char *file)
{
	Dl_info info;

	return dladdr(symbol, &info) && strstr(info.dli_fname, file);
}

int main(int argc, char **argv)
{
	struct device device;

	versioned = argc > 1 && !strcmp(argv[1], "dlvsym");
	CHECK(!dlsym(RTLD_DEFAULT, "ibv_open_device") && dlerror());
	CHECK(!dlsym(dlopen(NULL, RTLD_NOW), "ibv_open_device") && dlerror());
	/* What comes after this program is the tracer, and what comes after that is libc. */
	CHECK(dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));

	library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
	CHECK(library);
	CHECK(!dlsym(library, "ibv_absent") && strstr(dlerror(), "ibv_absent"));
	CHECK(!dlvsym(library, "ibv_open_device", "IBVERBS_0.1") && dlerror());
	CHECK(defined_in(dlvsym(library, "ibv_open_device", "IBVERBS_1.0"), "libibverbs"));

	open_device(&device);
	write_and_wait(&device, announced(new_pair(&device)), 1, 100);
	return 0;
}
