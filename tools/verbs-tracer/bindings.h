/* SPDX-License-Identifier: GPL-2.0 */
/* The input of bindgen. After a change, run "make bindings". */

/* bind: (ibv|IBV)_.*|verbs_context */
/* bind: lttng_ust_(tracepoint|probe_desc|type_integer|type_string|event_recorder|event_notifier) */
/* bind: lttng_ust_(event_filter_result|ring_buffer_ctx)|LTTNG_UST_PROVIDER_M.* */
/* bind: user_(reg|unreg|reg_flag)|RT_.*|Elf(32|64)_Sym */
/* bind: dl(open|addr|error|_iterate_phdr)|RTLD_.*|_r_debug|DT_(NULL|(GNU_)?HASH|SYMTAB|STRTAB) */
/* bind: pthread_(self|atfork|setcancelstate|sigmask)|PTHREAD_CANCEL_.*|sigfillset|SIG_BLOCK */
/* bind: __errno_location|EBADF|EOPNOTSUPP|atexit|strnlen|getuid|getpagesize|syscall|SYS_write */
/* bind: clock_gettime|CLOCK_MONOTONIC|ioctl|fcntl|F_DUPFD_CLOEXEC|F_GETFL|fstat */
/* bind: memfd_create|MFD_(CLOEXEC|ALLOW_SEALING)|F_(ADD|GET)_SEALS|F_SEAL_(SHRINK|GROW|SEAL) */
/* bind: flock|F_OFD_[GS]ETLK|F_(RD|WR|UN)LCK|[gs]etrlimit|geteuid|getenv|F_[GS]ETSIG */
/* bind: mmap|munmap|madvise|PROT_(READ|WRITE)|MAP_SHARED|MADV_(DONTDUMP|POPULATE_WRITE) */
/* bind: mincore|mremap|MREMAP_MAYMOVE|MAP_(PRIVATE|ANONYMOUS)|mlock|munlock(all)?|MCL_.*|MLOCK_ONFAULT */
/* bind: SYS_(mlock2|mlockall|prctl|seccomp|setrlimit|prlimit64)|prctl|PR_[GS]ET_SECCOMP */
/* bind: pthread_getcpuclockid|O_(NONBLOCK|NOFOLLOW)|EPROTOTYPE|posix_fallocate */
/* bind: socket|connect|getsockopt|sendmsg|sockaddr_un|cmsghdr|ucred|__socket_type */
/* bind: AF_UNIX|SOL_SOCKET|SO_PEERCRED|SCM_RIGHTS|MSG_NOSIGNAL */
/* bind: on_exit|EACCES|EPERM|ENODEV|EPROTONOSUPPORT|AF_INET6?|sockaddr_in6?|rdma_cm_id|rdma_conn_param */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include <linux/user_events.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <lttng/tracepoint-types.h>
#include <lttng/ust-ctl.h>
#include <lttng/ust-events.h>
#include <lttng/ust-ringbuffer-context.h>

/* Macros that bindgen cannot evaluate. */
static const unsigned long RT_DIAG_IOCSREG = DIAG_IOCSREG;
static const unsigned long RT_DIAG_IOCSUNREG = DIAG_IOCSUNREG;
static const unsigned long RT_DIAG_IOCSDEL = DIAG_IOCSDEL;
static const char * const RT_LTTNG_SOCKET = LTTNG_UST_SOCK_FILENAME;
static const char * const RT_LTTNG_WAIT_FILE = LTTNG_UST_WAIT_FILENAME;
