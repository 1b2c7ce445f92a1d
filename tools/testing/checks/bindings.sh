#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The committed bindings of the tools are what bindgen makes of the headers today.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

check "the tools' bindings are current, for x86-64 and arm64" tools/generate-bindings --check
