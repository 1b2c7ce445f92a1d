# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian's own kernels (STOCK=), unpacked into $KERNEL in the shape of one that the lab has built.

# The series that only an earlier release of Debian has.
declare -A STOCK_SUITES=([5.10]=bullseye [6.1]=bookworm)

# stock_apt PROGRAM ARGUMENT...: apt in the root, with the sources that have the kernel.
stock_apt() {
	local options=()
	[[ -z ${STOCK_SUITES[$STOCK]:-} ]] ||
		options=(-o Dir::Etc::SourceList=/lab/kernel/debs/sources.list -o Dir::Cache=/lab/kernel/debs
			-o Dir::State::Lists=/lab/kernel/debs/lists -o Acquire::Check-Valid-Until=false)
	in_root env -C /lab/kernel/debs "$1" -o APT::Sandbox::User=root "${options[@]}" "${@:2}"
}

fetch_stock() {
	local release packages
	need_space 1 "Debian's kernel"
	rm -rf "$KERNEL/debs"
	mkdir -p "$KERNEL/debs/lists/partial"
	awk -v suite="$SUITE" -v other="${STOCK_SUITES[$STOCK]:-}" \
		'$1 == "deb" && $(NF - 1) == suite { $(NF - 1) = other; print; exit }' \
		"$ROOT/etc/apt/sources.list" >"$KERNEL/debs/sources.list"
	step "asking Debian for its kernels" "$KERNEL/lab.log" stock_apt apt-get update
	release=$(stock_apt apt-cache pkgnames "linux-image-$STOCK." |
		grep -oP '(?<=^linux-image-)[0-9.]+(-[0-9]+|\+deb[0-9]+)-amd64$' | sort -V | tail -n 1) ||
		die "Debian offers no Linux $STOCK: give STOCK= a series such as 6.12 or 6.1"
	# Later kernels come in several packages.
	mapfile -t packages < <(stock_apt apt-cache pkgnames linux- |
		grep -xFf <(printf "linux-%s-$release\n" image binary modules base))
	step "fetching Debian's Linux $release" "$KERNEL/lab.log" stock_apt apt-get download "${packages[@]}"
	step "unpacking it" "$KERNEL/lab.log" in_root scripts/lab/unpack-stock "$release"
	echo "$release" >"$KERNEL/lab.key"
}

stock_once() { [[ -s $KERNEL/lab.key ]] || fetch_stock; }

# Sets KERNEL. Debian drops old versions, so the one that is fetched first is kept.
choose_stock() {
	[[ $STOCK =~ ^[0-9]+\.[0-9]+$ ]] || die "STOCK=$STOCK is not a series, such as 6.12"
	[[ -z ${LINUX:-}${KDIR:-} && ${FLAVOUR:-default} == default ]] ||
		die "STOCK= boots Debian's kernel as it is: leave out LINUX=, KDIR= and FLAVOUR="
	ensure_root
	KERNEL_NAME=stock-$STOCK
	KERNEL=$CACHE/kernel-$KERNEL_NAME
	mkdir -p "$KERNEL"
	locked "$KERNEL/lab.lock" "Debian's kernel" stock_once
	KERNEL_TREE=/lab/kernel/tree
	[[ ! -d $KERNEL/source ]] || SOURCE=$(realpath "$KERNEL/source")
}

# Whether the chosen kernel of Debian's can load the module: it has Rust, and is 7.2 or later.
stock_has_rust() {
	printf '7.2\n%s\n' "$STOCK" | sort -CV &&
		grep -qsx CONFIG_RUST=y "$KERNEL"/install/{boot/config-*,lib/modules/*/config}
}

# Installs what its user would to build the module for that kernel: its headers and its source.
# Sets STOCK_VERSION to theirs.
ensure_stock_headers() {
	local headers
	headers=linux-headers-$(<"$KERNEL/lab.key")
	STOCK_VERSION=$(in_root apt-cache show "$headers" | awk '$1 == "Version:" && !seen++ { print $2 }') ||
		die "Debian no longer offers $headers: remove $KERNEL to move to a newer kernel"
	ensure_root "$headers" "linux-source-$STOCK=$STOCK_VERSION"
}

unpack_stock_source() {
	SOURCE=$CACHE/$(source_name "$STOCK_VERSION")
	[[ -d $SOURCE ]] || unpack_source "$ROOT/usr/src/linux-source-$STOCK.tar.xz" "$SOURCE"
	ln -sfn "$SOURCE" "$KERNEL/source"
}

# Makes the Rust metadata that its headers lack.
prepare_stock() {
	ensure_stock_headers
	locked "$CACHE/source.lock" "the kernel source" unpack_stock_source
	step "preparing to build modules for it" "$KERNEL/lab.log" in_root KSRC=/lab/linux KCACHE=/lab/kernel/cache \
		scripts/prepare-kernel "/lib/modules/$(<"$KERNEL/lab.key")/build" "$KERNEL_TREE"
}

# Unless a kernel has been chosen, sets STOCK to Debian's newest, if the root's compiler can build the
# module for that. This saves building a kernel.
prefer_stock() {
	[[ -z ${STOCK:-}${LINUX:-}${KDIR:-}${FLAVOUR:-} ]] || return 0
	ensure_root
	STOCK=$(in_root apt-cache pkgnames linux-image- |
		grep -oP '(?<=^linux-image-)[0-9]+\.[0-9]+(?=\.[0-9]+\+deb[0-9]+-amd64$)' | sort -V | tail -n 1) || true
	if [[ -n $STOCK ]] && choose_stock && stock_has_rust; then
		[[ -L $KERNEL/tree ]] || ensure_stock_headers
		! in_root scripts/check-kernel "/lib/modules/$(<"$KERNEL/lab.key")/build" >/dev/null || return 0
	fi
	say "Debian offers no kernel that can load the module, so the lab builds its own"
	STOCK=
}
