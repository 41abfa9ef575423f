# What each page's scene may use. docs_linux_test.go says how these scripts are run.

skip() { echo "$1"; exit 77; }
needs() { for program; do command -v "$program" > /dev/null || skip "needs $program"; done; }
needs_sandbox() { [ "$CONFINES" = true ] || skip 'this system cannot confine a program with namespaces'; }

# put FILE TEXT writes a file and its folders. skill DIR [DESCRIPTION] writes a skill.
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" > "$1"; }
skill() { put "$1/SKILL.md" "$(printf -- '---\nname: %s\ndescription: %s\n---\nText.' "${1##*/}" "${2:-A skill.}")"; }

# program NAME SCRIPT puts a stand-in on PATH.
program() { put "$WORK/bin/$1" "$(printf '#!/bin/sh\n%s' "$2")"; chmod +x "$WORK/bin/$1"; }

# commit [DIR] commits all that is in a folder, which it makes a checkout.
commit() {
	needs git
	git config --global user.name Me
	git config --global user.email me@example.com
	(cd "${1:-.}"; git init -q -b main 2> /dev/null; git add -A; git commit -q --allow-empty -m Change)
}
