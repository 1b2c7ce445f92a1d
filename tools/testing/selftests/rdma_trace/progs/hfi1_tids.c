// SPDX-License-Identifier: GPL-2.0
/*
 * hfi1_tids CONTEXT free|unmap|close PAGES
 *
 * Registers a buffer of PAGES pages as expected TIDs, and gives it up in one of three ways. Prints
 * the buffer's address, the TIDs that it took, and how many the driver reported as invalidated.
 */

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rdma/rdma_user_ioctl.h>

#define MOST_PAGES 64

int main(int argc, char **argv)
{
	uint32_t tids[MOST_PAGES], invalid_tids[MOST_PAGES];
	struct hfi1_tid_info invalid = { .tidlist = (uintptr_t)invalid_tids };
	struct hfi1_tid_info info = { .tidlist = (uintptr_t)tids };
	int pages = argc == 4 ? atoi(argv[3]) : 0;
	void *buffer;
	int fd;

	if (pages < 1 || pages > MOST_PAGES)
		errx(2, "usage: hfi1_tids CONTEXT free|unmap|close PAGES (1 to %d)", MOST_PAGES);
	fd = open(argv[1], O_RDWR);
	if (fd < 0)
		err(1, "%s", argv[1]);

	info.length = pages * getpagesize();
	buffer = mmap(NULL, info.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer == MAP_FAILED)
		err(1, "mmap");
	info.vaddr = (uintptr_t)buffer;
	if (ioctl(fd, HFI1_IOCTL_TID_UPDATE, &info))
		err(1, "TID_UPDATE");

	if (!strcmp(argv[2], "unmap") && munmap(buffer, info.length))
		err(1, "munmap");
	if (ioctl(fd, HFI1_IOCTL_TID_INVAL_READ, &invalid))
		err(1, "TID_INVAL_READ");
	if (strcmp(argv[2], "close") && ioctl(fd, HFI1_IOCTL_TID_FREE, &info))
		err(1, "TID_FREE");
	/* Exiting would unmap the buffer first. */
	close(fd);

	printf("va=%p tids=%u invalidated=%u\n", buffer, info.tidcnt, invalid.tidcnt);
	return 0;
}
