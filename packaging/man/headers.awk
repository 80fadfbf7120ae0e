# Turns the public headers into section 3 of the manual: a page for each, and a link to it for each
# of its functions. ticktally.h must come last, because its page lists the others.
#
#   awk -v folder=FOLDER -v version=VERSION -v date=DATE -f headers.awk HEADER...
#
# A header opens with a comment "LIBRARY: summary." and more paragraphs. A comment belongs to the
# declaration or member that follows it, or that it ends. Its lines that are indented are code.

function trim(text) {
	gsub(/^[ \t]+|[ \t]+$/, "", text)
	return text
}

function squeeze(text) {
	gsub(/[ \t]+/, " ", text)
	gsub(/\( /, "(", text)
	gsub(/\* /, "*", text)
	return trim(text)
}

function escape(text,    i, character, result) {
	for (i = 1; i <= length(text); i++) {
		character = substr(text, i, 1)
		result = result (character in ESCAPES ? ESCAPES[character] : character)
	}
	return (text ~ /^\./ ? "\\&" : "") result
}

function emphasise(text,    result, word) {
	text = escape(text)
	while (match(text, /`[^`]*`|(tt|TT)_[A-Za-z0-9_]+/)) {
		word = substr(text, RSTART, RLENGTH)
		word = word ~ /^`/ ? "\\fI" substr(word, 2, RLENGTH - 2) : "\\fB" word
		result = result substr(text, 1, RSTART - 1) word "\\fR"
		text = substr(text, RSTART + RLENGTH)
	}
	return result text
}

# A comment as roff. `gap` is the request that starts a paragraph.
function prose(comment, gap,    lines, count, i, in_code, is_code, paused, result) {
	count = split(comment, lines, "\n")
	for (i = 1; i <= count; i++) {
		if (lines[i] == "") {
			paused = result != ""
			continue
		}
		is_code = lines[i] ~ /^    /
		if (in_code && !is_code)
			result = result ".EE\n"
		if (paused)
			result = result gap "\n"
		if (is_code && !in_code)
			result = result ".EX\n"
		result = result (is_code ? escape(lines[i]) : emphasise(trim(lines[i]))) "\n"
		in_code = is_code
		paused = 0
	}
	return result (in_code ? ".EE\n" : "")
}

# Lines break between parameters, and never within one.
function declaration(code) {
	code = escape(code)
	gsub(/ /, "\\ ", code)
	gsub(/,\\ /, ", ", code)
	sub(/\(/, "(\\:", code)
	return "\\fB" code "\\fR\n"
}

function add_entry(section, term) {
	sections[section] = sections[section] ".TP\n" term prose(comment, ".IP")
	if (comment == "")
		sections[section] = sections[section] "\\&\n"
	comment = ""
}

function add_function(code,    name) {
	sub(/^TT_API /, "", code)
	match(code, /tt_[a-z0-9_]+\(/)
	name = substr(code, RSTART, RLENGTH - 1)
	if (comment == "")
		print FILENAME ": " name " has no comment for its manual page" > "/dev/stderr"
	names = names ", " name
	synopsis = synopsis ".HP 4\n" declaration(code)
	add_entry("FUNCTIONS", ".BR " name " ()\n")
	if (code ~ /^struct tt_error \*/)
		can_fail = 1
	print ".so man3/" page ".3" > (folder "/" name ".3")
	close(folder "/" name ".3")
}

function add_statement(code) {
	if (code ~ /^TT_API/) {
		add_function(code)
	} else if (code ~ /\{$/) {
		sub(/ ?\{$/, "", code)
		add_entry("TYPES", declaration(code))
		sections["TYPES"] = sections["TYPES"] ".RS\n"
		in_type = 1
	} else if (code == "};") {
		sections["TYPES"] = sections["TYPES"] ".RE\n"
		in_type = 0
	} else if (code ~ /^#define/) {
		add_entry("MACROS", "\\fB" escape(code) "\\fR\n")
	} else if (code ~ /reserved\[/) {
		comment = ""
	} else if (in_type && comment == "") {
		sub(/[;,]$/, "", code)
		sections["TYPES"] = sections["TYPES"] ".PP\n" declaration(code)
	} else {
		sub(/[;,]$/, "", code)
		add_entry("TYPES", declaration(code))
	}
}

function take_heading(    end) {
	library = substr(comment, 1, index(comment, ":") - 1)
	comment = substr(comment, length(library) + 3)
	end = match(comment, /\.[ \n]/)
	summary = substr(comment, 1, end - 1)
	gsub(/\n/, " ", summary)
	description = toupper(substr(comment, 1, 1)) substr(comment, 2)
	comment = ""
}

function write_page(    path, i, order) {
	path = folder "/" page ".3"
	printf ".TH %s 3 %s \"ticktally %s\" \"ticktally manual\"\n.nr HY 0\n.nh\n.ad l\n",
		toupper(page), date, version > path
	gsub(/`/, "", summary)
	print ".SH NAME\n" page names " \\- " escape(summary) > path
	print ".SH LIBRARY\n" escape(library) " (\\fBpkg\\-config \\-\\-cflags \\-\\-libs " \
		escape(substr(library, 4)) "\\fR)" > path
	printf ".SH SYNOPSIS\n.B #include <ticktally/%s>\n%s", header, synopsis > path
	printf ".SH DESCRIPTION\n%s", prose(description, ".PP") > path
	split("FUNCTIONS TYPES MACROS", order, " ")
	for (i = 1; i <= 3; i++)
		if (sections[order[i]] != "")
			printf ".SH %s\n%s", order[i], sections[order[i]] > path
	if (can_fail)
		print ".SH RETURN VALUE\nA function that returns \\fBstruct tt_error *\\fR gives NULL " \
			"on success.\nOtherwise the caller frees the error: see " \
			"\\fBticktally\\-error\\fR(3)." > path
	if (page == "ticktally")
		printf ".SH PAGES\n%s", contents > path
	print ".SH SEE ALSO\n.BR ticktally (1)" (page == "ticktally" ? "" : ",\n.BR ticktally (3)") > path
	close(path)
	contents = contents ".TP\n.BR " escape(page) " (3)\n" escape(library ": " summary) ".\n"
}

BEGIN {
	ESCAPES["\\"] = "\\e"
	ESCAPES["-"] = "\\-"
	ESCAPES["'"] = "\\(aq"
}

FNR == 1 {
	if (page != "")
		write_page()
	header = FILENAME
	sub(/.*\//, "", header)
	page = header == "ticktally.h" ? "ticktally" : "ticktally-" substr(header, 1, length(header) - 2)
	library = names = synopsis = comment = code = ""
	can_fail = 0
	split("", sections)
}

{
	line = $0
	if (in_comment) {
		text = line
		line = ""
		if (text !~ /^[ \t]*\*\//)
			sub(/^[ \t]*\* ?/, "", text)
	} else if ((start = index(line, "/*"))) {
		text = substr(line, start + 3)
		line = substr(line, 1, start - 1)
		in_comment = 1
	}
	if (in_comment) {
		in_comment = !sub(/[ \t]*\*\/$/, "", text)
		comment = comment text "\n"
	}
	if (line ~ /^#(if|endif|include|define (TICKTALLY_.*_H$|TT_API))|^extern "C"|^}$/)
		line = ""
	code = squeeze(code " " line)
	if (in_comment)
		next
	if (library == "") {
		take_heading()
	} else if (code ~ /^#define|[;{]$/ || (in_type && code != "" && code ~ /^[A-Z]/)) {
		add_statement(code)
		code = ""
	} else if ($0 == "" && comment != "") {
		# A comment that stands apart is about what follows as a whole.
		section = in_type ? "TYPES" : "FUNCTIONS"
		sections[section] = sections[section] ".PP\n" prose(comment, ".PP")
		comment = ""
	}
}

END {
	write_page()
}
