# Completion for ticktally. The command says what to offer: see cli/completion/completion.h in its source.

function __ticktally_files --argument-names word skipped
    set -l prefix (string sub --length $skipped -- $word)
    set -l typed (string sub --start (math $skipped + 1) -- $word)
    # What fish offers to a command that it does not know is files.
    for path in (complete --do-complete "__ticktally_unknown $typed" | string replace -r '\t.*' '')
        for glob in '*/' $argv[3..]
            if string match --quiet -- $glob $path
                printf '%s%s\n' "$prefix" $path
                break
            end
        end
    end
end

function __ticktally_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l word (commandline --current-token --cut-at-cursor)
    set -l plain (string unescape -- "$word")
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    command --query $program; or return
    set -l answer (command $program --complete $words[2..] "$plain" 2>/dev/null)
    set -l request (string split ' ' --no-empty -- $answer[1])
    switch "$request[1]"
        case words
            string join \n -- $answer[2..]
        case files
            __ticktally_files "$word" $request[2..]
        case program
            set -e words[1..$request[2]]
            complete --do-complete (string join ' ' -- (string escape -- $words) "$word")
    end
end

complete --command ticktally --no-files --arguments '(__ticktally_complete)'
