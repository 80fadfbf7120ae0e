# shellcheck shell=bash
# What the packaging scripts share. They source it from the top of the tree.
umask 022
# shellcheck disable=SC2034 # For those scripts.
version=$(sed -n 's/^project(ticktally VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)

is_checkout() {
	[ -e .git ] && git rev-parse HEAD >/dev/null
}

# One date for everything, so that one tree always gives the same bytes. In an unpacked archive,
# every file has it.
if [ -z "${SOURCE_DATE_EPOCH-}" ] && is_checkout; then
	SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
fi
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(stat -c %Y CMakeLists.txt)}
