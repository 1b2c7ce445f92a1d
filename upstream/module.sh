# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # series sets $top and $here
# The steps of the series that add rdma_trace, which goes where "make intree" puts it.

readonly MODULE=drivers/infiniband/trace
readonly CRATE=$MODULE/rust/rdma_trace

# The start of the names of each source's parameters.
declare -A PARAMETERS=([rpcrdma]=max_transports [sums]=max_sums [hfi1]=max_negotiations [verbs]=max_verbs_
	[rds]=max_rds_ [nfs]=max_requests_)

sources=

# add_sources NAME...: puts the module there, without what only the later sources have.
add_sources() {
	local name is_whole=1
	sources+=" $* "
	rm -rf $MODULE
	mkdir -p $MODULE/rust
	cp -r "$top"/{Kbuild,Kconfig,include} $MODULE
	cp -r "$top/rust/rdma_trace" $CRATE
	remove $MODULE/Kbuild '^ifdef KBUILD_EXTMOD$' '^$'
	# The kernel's own rules know trace_events! by now.
	sed -i '/Makefile\.sources$/q' $MODULE/Kbuild

	for name in $(cd $CRATE/sources && basename -a ./*/); do
		[[ $sources != *" $name "* ]] || continue
		is_whole=0
		rm -r "$CRATE/sources/$name"
		remove $CRATE/sources.rs "^    $name: "
		[[ -n ${PARAMETERS[$name]:-} ]] || continue
		sed -i "/^        ${PARAMETERS[$name]}/,/^        },/d" $CRATE/rdma_trace.rs
		sed -i "/^    ${PARAMETERS[$name]}/d" $CRATE/params.rs
	done
	if [[ $sources != *" sums "* ]]; then
		rm -r $CRATE/requests*
		sed -zi 's/#\[cfg_attr([^\n]*\nmod requests;\n//' $CRATE/rdma_trace.rs
	fi
	if (($# == 0)); then
		rm $CRATE/params.rs
		sed -i -e '/^mod params;/d; /^    params: {/,/^    },/d' \
			-e 's/params::check()\.and_then(|()| \(.*\));$/\1;/' $CRATE/rdma_trace.rs
		sed -zi 's/sources! {\n}/sources! {}/' $CRATE/sources.rs
	fi
	# shellcheck disable=SC2016 # it is for make
	((is_whole)) || printf '%s\n' '' '# Parts of the hook layer have no user yet.' \
		'RUSTFLAGS_$(crate).o += --cfg sources_left_out' >>$MODULE/Kbuild
}

step_hooks() {
	add_sources
	echo 'source "drivers/infiniband/trace/Kconfig"' |
		insert_after drivers/infiniband/Kconfig '^source "drivers/infiniband/ulp/rtrs/Kconfig"$'
	# shellcheck disable=SC2016 # it is for make
	echo 'obj-$(CONFIG_RDMA_TRACE)		+= trace/' >>drivers/infiniband/Makefile
}

step_rpcrdma() { add_sources rpcrdma; }
step_requests() { add_sources sums nfs nfsd nvme nvmet; }
step_hfi1() { add_sources hfi1 rvt; }
step_verbs() { add_sources verbs; }
step_control() { add_sources control; }
step_rds() { add_sources rds; }

step_selftests() {
	local tests=tools/testing/selftests
	copy_selftests $tests/rdma_trace
	sed -i '/module\.mk)$/q' $tests/rdma_trace/test_modules/Kbuild
	echo 'TARGETS += rdma_trace' | insert_before $tests/Makefile '^TARGETS \+= resctrl$'
}

step_pages() {
	local pages=Documentation/trace/rdma-trace
	put upstream/index.rst $pages/index.rst
	copy_pages $pages module.rst requests.rst events.rst
	echo '   rdma-trace/index' | insert_before Documentation/trace/index.rst '^   events-msr$'
}

step_maintainers() { body MAINTAINERS | insert_before MAINTAINERS '^RDMAVT - RDMA verbs software$'; }
