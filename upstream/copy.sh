# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # those who source this set $top
# What of the selftests and of the manual belongs in a kernel tree, and in what form.

# copy_selftests DIR: the tests of the command and the verbs tracer stay behind with those.
copy_selftests() {
	rsync -rlp --exclude=/test.d/{command,light,providers,soak,stock,uverbs} \
		--exclude=/lib/{command,providers,rdma_core,serve,shm,uverbs}.sh \
		--exclude=/progs/{'uverbs_*',qp_churn.c,rds_flood.c,setup_bench.c} \
		"$top/tools/testing/selftests/rdma_trace/" "$1"
}

# copy_pages DIR PAGE...: for Sphinx, which has a way of its own to link pages and to list them. A
# link to a page that is not among these becomes plain text.
copy_pages() {
	mkdir -p "$1"
	tar -c -C "$top/Documentation" "${@:2}" | tar -x -C "$1" --no-same-owner
	# shellcheck disable=SC2016 # it is Perl
	(cd "$1" && perl -0pi -e '
		s/^\.\. patch: \w+\n\n//mg;
		s/`([^`<]+?)\s+<([\w-]+)\.rst(#[\w-]+)?>`_/-e "$2.rst" ? ":doc:`$1 <$2>`" : $1/ge' ./*.rst)
	printf '\n.. toctree::\n   :hidden:\n   :glob:\n\n   *\n' >>"$1/index.rst"
}
