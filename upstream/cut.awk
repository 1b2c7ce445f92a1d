# SPDX-License-Identifier: GPL-2.0
#
# Prints a file without the parts that are marked for a patch whose name is not in "added". The mark
# is a comment on a line of its own, "patch: NAME", and is never printed. No patch is named "none".
#
# In code it covers the next item or statement, with its comments and attributes. In
# reStructuredText it covers the next section, if a title follows, or else the next paragraph.

{ line[NR] = $0 }

function indent(n) { return match(line[n], /[^ \t]/) }

function is_mark(n) { return line[n] ~ /^[ \t]*(\/\/|\/\*|#|\.\.) patch: [a-z]+( \*\/)?$/ }

# Returns the last line of the code that starts at line n.
function end_of_code(n,    depth, following) {
	depth = indent(n)
	while (line[n] ~ /^[ \t]*(\/\/|\/\*|#\[)/)
		n++
	for (;; n = following) {
		for (following = n + 1; following <= NR && line[following] == ""; following++)
			continue
		if (following > NR || indent(following) < depth)
			return n
		if (indent(following) == depth && line[following] !~ /^[ \t]*([])}{]|where$)/)
			return n
	}
}

# Returns the blank line that ends the section or paragraph that starts at line n.
function end_of_text(n) {
	if (line[n + 1] !~ /^=+$/) {
		while (line[n] != "")
			n++
		return n
	}
	for (n++; n < NR && !is_mark(n + 1) && line[n + 2] !~ /^=+$/; n++)
		continue
	return n
}

END {
	is_text = FILENAME ~ /\.rst$/
	for (n = 1; n <= NR; n++) {
		if (is_mark(n)) {
			name = line[n]
			gsub(/.*patch: | \*\//, "", name)
			n += is_text
			if (!index(" " added " ", " " name " "))
				n = is_text ? end_of_text(n + 1) : end_of_code(n + 1)
		} else if (line[n] == "") {
			blank = 1
		} else {
			printf "%s%s\n", blank ? "\n" : "", line[n]
			blank = 0
		}
	}
}
