#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A program runs under the verbs tracer as it does without, whatever its limits, its sandbox and its C
# library. It runs on a mock libibverbs, as the guest's kernel has no seccomp.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

progs=$TOP/tools/testing/selftests/rdma_trace/progs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 777 "$work"

# mlockall's flags.
CURRENT=1 FUTURE=2 ON_FAULT=4

# build COMPILER DIRECTORY
build() {
	local flags=(-O1 -idirafter /usr/include -idirafter "/usr/include/$(cc -dumpmachine)")
	mkdir "$2"
	"$1" "${flags[@]}" -shared -fPIC -Wl,-soname,libibverbs.so.1 -o "$2/libibverbs.so.1" "$progs/uverbs_mock.c"
	"$1" "${flags[@]}" -pthread -Wl,-rpath,"$2" -o "$2/steps" "$progs/uverbs_conditions.c" "$2/libibverbs.so.1"
}

number_of() { cc -E -P -include sys/syscall.h - <<<"SYS_$1" | tail -n 1; }

# isolated COMMAND...: as an ordinary user, with a /dev/shm of its own, in which root first runs $SHM.
isolated() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec 'mount -t tmpfs -o size=1M none /dev/shm; eval "$0"; exec "$@"' "${SHM:-}" \
		setpriv --reuid=65534 --regid=65534 --clear-groups env HOME="$work" "$@"
}

# outcome NAME COMMAND...: its output and its status. The tracer's own lines go to NAME.err.
outcome() {
	local status=0
	isolated "${@:2}" 2>&1 | cat >"$1.all" || status=$?
	grep '^rdma-trace: ' "$1.all" >"$1.err" || true
	grep -v '^rdma-trace: ' "$1.all" >"$1" || true
	echo "status $status" >>"$1"
}

# same [PREFIX... --] COMMAND...: the command succeeds, and does the same under run and under record.
# With a prefix, rdma-trace is under that too.
same() {
	local prefix=()
	if [[ " $* " == *" -- "* ]]; then
		while [[ $1 != -- ]]; do prefix+=("$1") && shift; done
		shift
	fi
	echo "== ${prefix[*]} $*"
	outcome plain "${prefix[@]}" "$@"
	grep -qx 'status 0' plain || fail "$(<plain)"
	outcome run "${prefix[@]}" rdma-trace run -- "$@"
	diff -u plain run
	outcome record "${prefix[@]}" rdma-trace record --force -o record.dat -- "$@"
	diff -u plain record
	rdma-trace report --json record.dat >json
}

# traced COUNT: the recording has that many completions, singly or in sums, and nothing was missed.
traced() {
	local count
	count=$(rdma-trace trace --json -i record.dat rdma_verbs_{complete,summed_latency} 2>/dev/null |
		jq -s 'map(select(.type == "event") | .fields.count // 1) | add // 0') || true
	[[ $count == "$1" ]] || fail "$count completions, not $1: $(<record.err)"
	! grep -E 'untraced|"lost":[1-9]' json
}

# untraced REASON: record and the report both say so.
untraced() {
	grep "ran untraced: .*$1" record.err
	grep "ran untraced: .*$1" json
	grep '"verdict":"unknown"' json
}

plain_program() {
	same steps state start work state thread=16 fork start work state
	traced 3
	grep '"verdict":"healthy"' json
}

locked_memory() {
	local limit=(prlimit --memlock=$((8 << 20))) all=$((CURRENT | FUTURE)) lock
	for lock in lock={$CURRENT,$all,$((all | ON_FAULT))} lock-by-name=$all; do
		same "${limit[@]}" steps "$lock" start work locked-within=4 take=3
		traced 1
		same "${limit[@]}" steps start "$lock" work locked-within=4 take=3
		traced 1
	done
	same "${limit[@]}" steps start lock=$all lock=$CURRENT take=16 lock=$CURRENT lock=64 work
	grep -x 'taken: 1, errno 33' plain
	grep -x 'mlockall: -1, errno 12' plain
}

memory_limits() {
	local limit
	for limit in --as --data; do
		same prlimit "$limit=$((56 << 20))" steps start work take=48 work
		grep -x 'taken: 1, errno 33' plain
		traced 2
		# The tracer gives up following queue pairs before the program lacks the room.
		same prlimit "$limit=$((56 << 20))" steps start=500 work take=44
		grep -x 'taken: 1, errno 33' plain
		refute_healthy
	done
	same prlimit --data=$((2 << 20)) steps state
	same steps start work limit-space=32 take=24 work
	traced 2
	same prlimit --as=$((32 << 20)) steps exhaust list
	untraced 'no memory'
}

refute_healthy() { grep '"verdict":"unknown"' json; }

other_limits() {
	local limit
	for limit in --core=0 --cpu=10 --fsize=200000 --locks=0 --memlock=0 --msgqueue=0 --nice=0 --nproc=0 \
		--rss=0 --rtprio=0 --rttime=0 --sigpending=0 --stack=$((64 << 10)); do
		same prlimit "$limit" steps start work state
		traced 1
	done
	same sh -c 'steps start work; prlimit --fsize=0 steps start work'
	untraced 'ulimit -f'

	# Neither unpacking the library nor a warning may earn the program's process a SIGXFSZ.
	install -D -t alone/bin "$(command -v rdma-trace)"
	isolated prlimit --fsize=0 alone/bin/rdma-trace run -- true 2>errors
}

descriptors() {
	local limit
	for limit in 64:64 64:1024 1024:1024 1024:4096; do
		same prlimit --nofile=$limit steps start open-files work check-files
		traced 1
	done
	same prlimit --nofile=1024:2048 steps start close-from=5 limit-files=2048 open-files work=100 check-files
	traced 100
	same prlimit --nofile=5 steps start work
	untraced 'ulimit -f, -n'
	same sh -c 'exec "$@" <&-' sh -- steps start work
	grep -x 'descriptors: 0 3' plain
}

# LTTng is installed, and no session daemon runs.
shared_memory() {
	local full='! cat /dev/zero >/dev/shm/full 2>/dev/null'
	SHM=$full same steps start work state
	traced 1
	SHM='mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3' same steps start work state
	refute_healthy
	SHM=$full same env RDMA_TRACE_SINKS=shm,lttng steps start work state
	grep 'not traced by LTTng' run.err
	same env RDMA_TRACE_SINKS=shm,lttng prlimit --as=$((24 << 20)) steps start work state
	grep 'not traced by LTTng' run.err
}

own_filters() {
	local by_prctl
	same steps "kill-on=$(number_of memfd_create)" start work
	traced 1
	for by_prctl in 0 1; do
		same steps sandbox=$by_prctl start work=100
		traced 100
		same steps start sandbox=$by_prctl work=100
		traced 100
	done
	same steps fork sandbox start work
	untraced seccomp
}

inherited_filters() {
	local memfd
	memfd=$(number_of memfd_create)
	same env --block-signal=CHLD steps "kill-on=$(number_of reboot)" exec -- steps start work state
	traced 1
	same steps "kill-on=$memfd" exec -- steps start work
	untraced 'seccomp filter would kill'
	same steps "refuse=$memfd" exec -- steps start work
	untraced memfd_create
	same steps start work "kill-on=$memfd" exec steps start work
	untraced 'under a seccomp filter'
}

other_libraries() {
	same sh -c 'steps start work; musl/steps lock=1 refuse=999 start work thread=128 state'
	untraced musl
	same musl/steps exec steps start work
	untraced musl
	same busybox sh -c musl/steps
	untraced static

	# So it is for an older glibc, which Debian does not have.
	readelf --dynamic --dyn-syms --wide "$(rdma-trace run --print-library)" >symbols
	[[ $(awk '/NEEDED|VERNEED/ { print $NF }' symbols) == '[libc.so.6]' ]]
	! grep -E 'GLOBAL +DEFAULT +UND' symbols
}

make -s -C tools O=/lab/out
cd "$work" || exit
build cc "$work/glibc"
build musl-gcc "$work/musl"
PATH=$work/glibc:$PATH

check "a program gets no thread, library, signal or child from the tracer" plain_program
check "mlockall succeeds and fails as it does untraced, and locks no ring" locked_memory
check "limits on memory leave the program its room" memory_limits
check "no other limit harms it" other_limits
check "it has all of its descriptors, with their usual numbers" descriptors
check "a full or absent /dev/shm does no harm, and LTTng stays out" shared_memory
check "it survives its own seccomp filters" own_filters
check "it survives the filters that it inherits" inherited_filters
check "children on another C library start" other_libraries
