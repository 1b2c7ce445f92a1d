# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The lab's kernel: its source ($SOURCE) and one build of it for each flavour ($KERNEL).

# unpack_source TARBALL DIR
unpack_source() {
	need_space 2 "the kernel source"
	rm -rf "$2.new"
	mkdir "$2.new"
	step "unpacking the kernel source" "$CACHE/source.log" \
		tar -C "$2.new" --strip-components=1 --no-same-owner -xf "$1"
	[[ -d $2.new/rust/kernel ]] || die "$1 holds no kernel with Rust: give LINUX= a 7.2 or later tarball"
	mv "$2.new" "$2"
}

# source_name VERSION: of one of Debian's packages.
source_name() { echo "linux-${1//[^[:alnum:].]/-}"; }

# debian_source SERIES: Debian drops old versions, so the choice is made once and kept as a link.
debian_source() {
	local link=$CACHE/source-$1 package download=$ROOT/var/tmp/linux
	if [[ ! -d $link ]]; then
		step "asking Debian for its kernels" "$CACHE/source.log" in_root apt-get update
		package=$(in_root apt-cache pkgnames linux-source- | sort -V |
			grep -x "linux-source-${1/newest/.*}" | tail -n 1) ||
			die "Debian offers no Linux $1: leave LINUX= out, or give it a tarball"
		rm -rf "$download"
		mkdir -p "$download"
		# shellcheck disable=SC2016 # for the inner shell
		step "fetching $package" "$CACHE/source.log" in_root sh -c \
			'cd /var/tmp/linux && apt-get download "$0" && dpkg-deb -x ./*.deb .' "$package"
		SOURCE=$(source_name "$(dpkg-deb -f "$download"/*.deb Version)")
		[[ -d $CACHE/$SOURCE ]] || unpack_source "$download/usr/src/$package.tar.xz" "$CACHE/$SOURCE"
		ln -sfn "$SOURCE" "$link"
		rm -rf "$download"
	fi
	SOURCE=$(realpath "$link")
}

# The user's tree is copied without its build products, and never written to.
tree_source() {
	local tree=$1
	[[ ! -d $tree/source/rust ]] || tree=$tree/source
	[[ -f $tree/rust/kernel/lib.rs ]] ||
		die "KDIR=$1 is no kernel source tree with Rust: name a full tree of Linux 7.2 or later"
	tree=$(realpath "$tree")
	command -v rsync >/dev/null || install_on_host rsync
	SOURCE=$CACHE/linux-tree-$(digest <<<"$tree")
	[[ -d $SOURCE ]] || need_space 2 "a copy of $tree"
	SOURCE_CHANGED=$(rsync -rlpt --delete --itemize-changes --exclude={.git,/.config,/include/config} \
		--exclude={generated,'*.o','*.ko','*.a','.*.cmd','/vmlinux*'} "$tree/" "$SOURCE" |
		grep -c '^[>*c]') || true
}

choose_source() {
	SOURCE_CHANGED=0
	if [[ -n ${KDIR:-} ]]; then
		tree_source "$KDIR"
	elif [[ -f ${LINUX:-} ]]; then
		SOURCE=$CACHE/linux-tar-$(digest <"$LINUX")
		[[ -d $SOURCE ]] || unpack_source "$LINUX" "$SOURCE"
	else
		[[ ${LINUX:-newest} =~ ^(newest|[0-9]+\.[0-9]+)$ ]] ||
			die "LINUX=$LINUX is neither a series, such as 7.2, nor a tarball"
		debian_source "${LINUX:-newest}"
	fi
}

flavour_says() { sed -n "s/^# $1: //p" "$LAB/flavours/$FLAVOUR.config"; }

# Sets SOURCE and KERNEL without building the kernel, and GUEST if it is not for x86-64.
choose_kernel() {
	if [[ -n ${STOCK:-} ]]; then
		choose_stock
		return
	fi
	FLAVOUR=${FLAVOUR:-default}
	[[ -f $LAB/flavours/$FLAVOUR.config ]] ||
		die "no FLAVOUR=$FLAVOUR: choose from $(basename -s .config "$LAB"/flavours/*.config | xargs)"
	# shellcheck disable=SC2046 # one word per package
	ensure_root $(flavour_says packages)
	GUEST=$(flavour_says guest)
	[[ -z $GUEST ]] || ensure_guest_root "$GUEST"
	locked "$CACHE/source.lock" "the kernel source" choose_source
	KERNEL_NAME=${SOURCE##*/linux-}-$FLAVOUR
	KERNEL=$CACHE/kernel-$KERNEL_NAME
	# shellcheck disable=SC2034 # in_root passes it on
	KERNEL_TREE=/lab/kernel
	mkdir -p "$KERNEL"
	((SOURCE_CHANGED == 0)) || rm -f "$CACHE/kernel-${SOURCE##*/linux-}"-*/lab.key
}

# What a kernel is built from, beside its source: the options and the compilers.
kernel_key() {
	{
		grep -hE '^(CONFIG_|# make: )' "$LAB/kernel.config" "$LAB/flavours/$FLAVOUR.config"
		dpkg-query --admindir="$ROOT/var/lib/dpkg" -W rustc clang bindgen gcc
	} | digest
}

kernel_is_current() { [[ $(cat "$KERNEL/lab.key" 2>/dev/null) == "$(kernel_key)" ]]; }

# The key is written last, so an interrupted build is taken up where make left it.
build_kernel() {
	! kernel_is_current || return 0
	rm -f "$KERNEL/lab.key"
	need_space 3 "the kernel build"
	in_root scripts/lab/kbuild configure >&2
	step "building Linux $KERNEL_NAME, 15 to 30 minutes on two cores" "$KERNEL/lab.log" \
		in_root scripts/lab/kbuild kernel
	kernel_key >"$KERNEL/lab.key"
}

ensure_kernel() {
	choose_kernel
	if [[ -z ${STOCK:-} ]]; then
		kernel_is_current || exclusively build_kernel
	elif stock_has_rust && [[ ! -L $KERNEL/tree ]]; then
		locked "$KERNEL/lab.lock" "Debian's kernel" prepare_stock
	fi
}
