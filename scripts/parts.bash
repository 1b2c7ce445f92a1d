# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For runs that take hours: a log of the parts that have passed, so that the next run resumes.
# A pass holds for as long as the product, the settings and the part's own test stay the same.

# shellcheck disable=SC2034 # for those who source this
readonly TEST_D=tools/testing/selftests/rdma_trace/test.d

# digest_files PATH...
digest_files() {
	find "$@" \( -name target -o -path tools/testing -o -path tools/bench \) -prune -o -type f -print0 |
		sort -z | xargs -0 sha256sum | sha256sum
}

# begin_parts NAME [PATH...]: sets "logs" to the log's folder, which RESTART=1 empties. The PATHs are
# what is tested beside the module and the tools.
begin_parts() {
	logs=$(scripts/lab/run --where)/parts/$1
	[[ -z ${RESTART:-} ]] || rm -rf "$logs"
	mkdir -p "$logs"
	product=$(digest_files Kbuild Kconfig include rust samples tools scripts/lab/{kernel.config,flavours} "${@:2}")
	product+=" ${LINUX:-} ${KDIR:-} ${FLAVOUR:-} ${APPEND:-} ${SEED:-}"
}

# pass_of PART TEST: the file that says that it has passed. TEST is the file or folder of its test.
pass_of() { echo "$logs/$(echo "$1 $product $(digest_files "$2")" | sha256sum | cut -c1-16).passed"; }

# has_passed PART TEST
has_passed() { [[ -e $(pass_of "$@") ]] && echo "== $1 passed in an earlier run"; }

# mark_passed PART TEST
mark_passed() { echo "$1" >"$(pass_of "$@")"; }

# After a whole run has passed, the next begins anew.
end_parts() { rm -f "$logs"/*.passed; }
