# shellcheck shell=bash
# Completion for ticktally. The command says what to offer: see cli/completion/completion.h in its source.

# Splits the line as the command will see it, into `words`; COMP_WORDS also breaks at = and :.
# Sets `starts` to where each begins, `quote` to one that is still open, and `kept` to how much of
# the last word readline leaves in place. Nothing that was typed is evaluated.
_ticktally_split() {
	local line=${COMP_LINE:0:COMP_POINT} word='' start='' character i
	for ((i = 0; i < ${#line}; i++)); do
		character=${line:i:1}
		if [[ ! $quote && $character == [[:space:]] ]]; then
			[[ ! $start ]] || words+=("$word") starts+=("$start")
			word='' start='' kept=0
			continue
		fi
		start=${start:-$i}
		if [[ $character == \\ && $quote != \' ]]; then
			word+=${line: ++i:1}
		elif [[ $character == "$quote" ]]; then
			quote=''
		elif [[ ! $quote && $character == [\'\"] ]]; then
			quote=$character before_quote=${#word}
		else
			word+=$character
			[[ $quote || $character != [=:] || $COMP_WORDBREAKS != *"$character"* ]] ||
				kept=${#word}
		fi
	done
	words+=("$word") starts+=("${start:-$i}")
	[[ ! $quote ]] || kept=$before_quote
}

_ticktally_words() {
	local word
	for word; do
		word=${word%%$'\t'*}
		[[ $word != *: ]] || compopt -o nospace 2>/dev/null
		word=${word:kept}
		case $quote in
		\') word=${word//\'/\'\\\'\'} ;;
		\") [[ $word != *[\"\\\$\`!]* ]] || continue ;;
		*) printf -v word %q "$word" && word=${word//\\,/,} ;;
		esac
		COMPREPLY+=("$word")
	done
}

# _ticktally_files SKIPPED GLOB...
_ticktally_files() {
	local prefix=${words[-1]:0:$1} typed=${words[-1]:$1} path glob
	shift
	compopt -o filenames 2>/dev/null
	while IFS= read -r path; do
		for glob in "$@" ''; do
			# shellcheck disable=SC2053 # It is meant as a pattern.
			if [[ $path == $glob || -d ${path/#\~\//$HOME/} ]]; then
				path=$prefix$path
				COMPREPLY+=("${path:kept}")
				break
			fi
		done
	done < <(compgen -f -- "$typed")
}

# _ticktally_program INDEX: hands the line from that word on to the program's own completion.
_ticktally_program() {
	local before=${COMP_LINE:0:starts[$1]} offset=0
	if declare -F _command_offset >/dev/null; then
		before=${before//[[:space:]]/}
		while [[ $before && $offset -lt $COMP_CWORD ]]; do
			local word=${COMP_WORDS[offset++]//[[:space:]]/}
			before=${before:${#word}}
		done
		_command_offset "$offset"
	elif (($1 == ${#words[@]} - 1)); then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -c -- "${words[-1]}")
	else
		compopt -o default 2>/dev/null
	fi
}

_ticktally() {
	local words=() starts=() quote='' kept=0 before_quote=0 answer request
	COMPREPLY=()
	_ticktally_split
	mapfile -t answer < <("${words[0]/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	IFS=' ' read -ra request <<<"${answer[0]-}"
	case ${request[0]-} in
	words) _ticktally_words "${answer[@]:1}" ;;
	files) _ticktally_files "${request[@]:1}" ;;
	program) _ticktally_program "${request[1]}" ;;
	esac
}

complete -F _ticktally ticktally
