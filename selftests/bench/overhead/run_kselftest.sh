#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs the installed selftests, as the kernel's script of this name does.
set -eu
cd "$(dirname "$(readlink -f "$0")")"

readonly SKIP=4
readonly USAGE="usage: run_kselftest.sh [-l] [-c COLLECTION] [-t COLLECTION:TEST]
  -l, --list        list the tests
  -c, --collection  run this collection's tests
  -t, --test        run this test"

refuse() {
	printf '%s\n' "$1" "$USAGE" >&2
	exit 2
}

tests=''
while [ $# -gt 0 ]; do
	case $1 in
	-l | --list) exec cat kselftest-list.txt ;;
	-h | --help) exec echo "$USAGE" ;;
	-c | --collection) field=1 ;;
	-t | --test) field=0 ;;
	*) refuse "unknown option $1" ;;
	esac
	[ $# -gt 1 ] || refuse "$1 needs a name"
	found=$(awk -F : -v field="$field" -v name="$2" '$field == name' kselftest-list.txt)
	[ "$found" ] || refuse "nothing is named $2; -l lists the tests"
	tests="$tests $found"
	shift 2
done

# shellcheck disable=SC2046,SC2086 # Each name is a word.
set -- ${tests:-$(cat kselftest-list.txt)}
printf 'KTAP version 1\n1..%d\n' $#
number=0 skipped=0 failed=0
for test; do
	number=$((number + 1))
	title="$number selftests: ${test%%:*}: ${test#*:}"
	# The output is indented as a subtest's, and the status leaves the pipe by descriptor 3.
	{ status=$({ {
		code=0
		"bench/${test%%:*}/${test#*:}" 2>&1 3>&- 4>&- </dev/null || code=$?
		echo $code >&3
	} | sed -u 's/^/  /' >&4; } 3>&1); } 4>&1
	case $status in
	0) echo "ok $title" ;;
	"$SKIP")
		echo "ok $title # SKIP"
		skipped=$((skipped + 1))
		;;
	*)
		echo "not ok $title # exit=$status"
		failed=1
		;;
	esac
done
[ $skipped -lt $# ] || exit $SKIP
exit $failed
