/* SPDX-License-Identifier: GPL-2.0 */
/* What steps.c needs of a transport. */
#ifndef STEPS_H
#define STEPS_H

#define MAX_RANKS 8

extern int rank, size;

/* `waits` is "spin", "nap" or "event". No message is longer than `bytes`. */
void join(const char *waits, int bytes);
void send_to(int peer, int bytes);
void receive_from(int peer);
void finish_sends(void);
/* Returns 0 if the transport has no collective of its own. */
int reduce_all(int bytes);

#endif
