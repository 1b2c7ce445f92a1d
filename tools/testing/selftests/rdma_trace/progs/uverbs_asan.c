// SPDX-License-Identifier: GPL-2.0
// libs: -fsanitize=address
/* The least program that starts AddressSanitizer. */
#include <unistd.h>

int main(void)
{
	/* This skips the search for leaks, which is slow under emulation. */
	_exit(0);
}
