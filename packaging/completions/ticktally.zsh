#compdef ticktally
# The command says what to offer: see cli/completion/completion.h in its source.

local -a answer request offers stems expl
local line word description current=$PREFIX

# Within an open quote, zsh has taken the quoting off already.
[[ -n $compstate[quote] ]] || current=${(Q)PREFIX}
answer=("${(@f)$(${${(Q)words[1]}/#\~\//$HOME/} --complete \
  "${(@Q)words[2,CURRENT-1]}" "$current" 2>/dev/null)}")
request=(${(s: :)answer[1]})

case $request[1] in
  words)
    for line in $answer[2,-1]; do
      word=${line%%$'\t'*} description=${line#*$'\t'}
      line=${${word//\\/\\\\}//:/\\:}${description:+:${description//\\/\\\\}}
      if [[ $word == *: ]]; then stems+=($line); else offers+=($line); fi
    done
    _describe -t values ticktally offers -- stems -S ''
    ;;
  files)
    compset -p $request[2]
    if (( $#request > 2 )); then
      _files -g "(${(j:|:)request[3,-1]})(-^/)"
    else
      _files -/
    fi
    ;;
  program)
    shift $request[2] words
    (( CURRENT -= request[2] ))
    _normal
    ;;
esac
