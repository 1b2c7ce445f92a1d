#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma_trace_test.sh [--list | --no-skip] [--quick | --device NAME GID-INDEX] [GROUP | GROUP/NAME[:VARIANT]]...
#
# Runs the tests of test.d and reports in KTAP. They load and unload RDMA drivers and run an NFS
# server, so they belong in a throw-away machine. The group "stock" is for a distribution's kernel,
# and runs only if it is named. --list prints the tests' names, and runs none.
#
# With --device, only the tests that can do so run, on that device of this machine. They load, unload
# and reconfigure nothing, and need no root.
#
# A test is a bash file with these header lines:
#   # description: what it shows
#   # requires: programs, module:NAME, and kernel:FEATURE for user_events or a folder of debugfs;
#     it is skipped without them
#   # variants: words; it is run once for each, as $VARIANT
#   # timeout: seconds, 180 by default
#   # devices: any; --device runs it
#   # slow: yes; --quick leaves it out, and of the others runs only the first variant
set -u

SELFTESTS=$(dirname "$(realpath "$0")")
export SELFTESTS PATH=$SELFTESTS/bin:$PATH
readonly KSFT_SKIP=4

header() { sed -n "s/^# $1: *//p" "$2"; }

# Runs one test file in this process.
run_case() {
	local need
	set -eEuo pipefail
	# shellcheck source=/dev/null
	. "$SELFTESTS/lib.sh"
	for need in $(header requires "$1"); do
		require "$need"
	done
	begin_test
	# shellcheck source=/dev/null
	. "$1"
}

if [[ ${1:-} == --case ]]; then
	run_case "$2"
	exit
fi

may_skip=1 list=0
case ${1:-} in
--list) list=1 && shift ;;
--no-skip) may_skip=0 && shift ;;
esac
quick=0
if [[ ${1:-} == --quick ]]; then
	quick=1
	shift
elif [[ ${1:-} == --device ]]; then
	gid=/sys/class/infiniband/${2:-}/ports/1/gids/${3:-}
	if ! [[ ${3:-} =~ ^[0-9]+$ ]] || ! grep -qsv ':0000:0000:0000:0000$' "$gid"; then
		echo "--device takes a device and the index of one of its first port's GIDs: see ibv_devinfo -v" >&2
		exit 2
	fi
	export UVERBS_DEVICE=$2 UVERBS_GID_INDEX=$3 ON_OWN_DEVICE=1
	shift 3
fi

cases=()
for name in "${@:-.}"; do
	IFS=: read -r name only <<<"$name"
	mapfile -t files < <(find "$SELFTESTS/test.d/${name%.tc}"{,.tc} -name '*.tc' 2>/dev/null | sort)
	((${#files[@]})) || { echo "no test or group $name in $SELFTESTS/test.d" >&2; exit 1; }
	for file in "${files[@]}"; do
		[[ $name != . || $file != */stock/* ]] || continue
		[[ -z ${ON_OWN_DEVICE:-} || $(header devices "$file") == any ]] || continue
		read -ra variants < <(header variants "$file") || variants=("")
		if ((quick)); then
			[[ -z $(header slow "$file") ]] || continue
			variants=("${variants[0]}")
		fi
		if [[ $only ]]; then
			[[ " ${variants[*]} " == *" $only "* ]] || { echo "$name has no variant $only" >&2; exit 1; }
			variants=("$only")
		fi
		for variant in "${variants[@]}"; do
			cases+=("$variant:$(realpath "$file")")
		done
	done
done
((${#cases[@]})) || { echo "none of those tests runs with these options" >&2; exit 1; }

if ((list)); then
	for case in "${cases[@]}"; do
		variant=${case%%:*} name=${case#*:"$SELFTESTS"/test.d/}
		echo "${name%.tc}${variant:+:$variant}"
	done
	exit
fi

echo "KTAP version 1"
if ((EUID != 0)) && [[ -z ${ON_OWN_DEVICE:-} ]]; then
	echo "1..0 # SKIP the tests need root"
	exit "$KSFT_SKIP"
fi
echo "1..${#cases[@]}"

# Where kselftest has installed the test modules beside this file, modprobe is shown them for now.
if [[ -z ${ON_OWN_DEVICE:-} ]] && compgen -G "$SELFTESTS/test_modules/*.ko" >/dev/null; then
	extra=/lib/modules/$(uname -r)/rdma_trace_selftests
	trap 'rm "$extra" && depmod' EXIT
	ln -sfn "$SELFTESTS/test_modules" "$extra" && depmod
fi

[[ ! -e /proc/lockdep || -n ${ON_OWN_DEVICE:-} ]] || modprobe lockdep_waiver

passed=0 failed=0 skipped=0
log=$(mktemp)
for index in "${!cases[@]}"; do
	variant=${cases[index]%%:*} file=${cases[index]#*:}
	name=${file#"$SELFTESTS"/test.d/}
	title="$((index + 1)) ${name%.tc}${variant:+ ($variant)}: $(header description "$file")"
	limit=$(header timeout "$file")
	start=$SECONDS status=0

	VARIANT=$variant timeout -k 20 $((${limit:-180} * ${SLOWDOWN:-1})) \
		bash "$SELFTESTS/rdma_trace_test.sh" --case "$file" </dev/null 3>&1 >"$log" 2>&1 || status=$?
	((status != 124)) || echo "timed out" >>"$log"

	if ((status == 0)); then
		sed -n 's/^note: /# /p' "$log"
		echo "ok $title # $((SECONDS - start)) s"
		passed=$((passed + 1))
	elif ((status == KSFT_SKIP && may_skip)); then
		echo "ok $title # SKIP $(tail -n 1 "$log")"
		skipped=$((skipped + 1))
	else
		uniq "$log" | tail -n 100 | sed 's/^/# /'
		echo "not ok $title # $((SECONDS - start)) s"
		failed=$((failed + 1))
	fi
done
rm -f "$log"

echo "# Totals: pass:$passed fail:$failed xfail:0 xpass:0 skip:$skipped error:0"
((failed == 0))
