# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The Debian 13 root: the toolchain for every build, and the guest's file system.

SUITE=trixie

# The host's Debian mirror. There is none on Ubuntu, where mmdebstrap picks its own.
host_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1
}

install_mmdebstrap() {
	apt-get update &&
		DEBIAN_FRONTEND=noninteractive apt-get install -y mmdebstrap debian-archive-keyring
}

# Unpacks beside the final place, so that an interrupted run leaves no half root in use.
unpack_root() {
	local mirror options=(--variant=apt --dpkgopt=force-unsafe-io --include=ca-certificates)

	command -v apt-get >/dev/null || die "the lab needs Debian or Ubuntu: elsewhere, use make KDIR=dir"
	need_space 4 "the Debian root"
	if ! command -v mmdebstrap >/dev/null || [[ -z $(host_mirror) ]] ||
		[[ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
		step "installing mmdebstrap on the host" "$CACHE/root.log" install_mmdebstrap
	fi
	mirror=$(host_mirror)
	apt-config dump | grep -E '^Acquire::https?::' >"$CACHE/apt.conf" || true
	rm -rf --one-file-system "$ROOT.new"
	step "unpacking Debian 13" "$CACHE/root.log" unshare --mount \
		mmdebstrap "${options[@]}" --aptopt="$CACHE/apt.conf" "$SUITE" "$ROOT.new" ${mirror:+"$mirror"}

	mirror=$(awk -v suite="$SUITE" '$1 == "deb" && $(NF - 1) == suite { print $(NF - 2); exit }' \
		"$ROOT.new/etc/apt/sources.list")
	echo "deb $mirror $SUITE-backports main" >>"$ROOT.new/etc/apt/sources.list"
	cp -a /etc/apt/auth.conf* "$ROOT.new/etc/apt/" 2>/dev/null || true
	mv "$ROOT.new" "$ROOT"
}

# install_packages NAME...: adds those that the root lacks.
install_packages() {
	local missing
	mapfile -t missing < <(printf '%s\n' "$@" | sort -u | comm -23 - <(
		dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f '${db:Status-Abbrev}${Package}\n' |
			sed -n 's/^ii //p' | sort -u))
	((${#missing[@]})) || return 0
	need_space 3 "the lab's packages"
	# No service may start in a chroot.
	install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$ROOT/usr/sbin/policy-rc.d"
	step "installing ${#missing[@]} packages in the root" "$CACHE/root.log" \
		in_root DEBIAN_FRONTEND=noninteractive sh -c 'dpkg --configure -a; apt-get update &&
			apt-get install -y --fix-broken --no-install-recommends "$@" && apt-get clean' \
		sh "${missing[@]}"
}

make_root() {
	local file
	[[ -d $ROOT ]] || unpack_root
	for file in "${CARGO_HOME:-$HOME/.cargo}"/config{,.toml}; do
		[[ ! -f $file ]] || cp "$file" "$CACHE/cargo/config.toml"
	done
	# shellcheck disable=SC2046 # one word per package
	install_packages $(grep -v '^#' "$LAB/packages") "$@"
}

# ensure_root [PACKAGE...]
ensure_root() { locked "$CACHE/root.lock" "the Debian root" make_root "$@"; }
