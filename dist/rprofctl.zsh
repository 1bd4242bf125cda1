#compdef rprofctl
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Completion for zsh. Commands and options come from --help, so they are never out of date.

local program=${(Q)words[1]} line name action MATCH MBEGIN MEND
local -a specs more match mbegin mend prefixes=(method: uprobe: kprobe:)
local -i dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi

if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
	for line in ${(f)"$(_call_program commands ${(q)program} --help)"}; do
		[[ $line =~ '^  ([a-z]+) +(.*)' ]] && specs+=("$match[1]:$match[2]")
	done
	_describe command specs
	return
fi

shift words
(( CURRENT-- ))
[[ $words[1] != trace ]] || more=(request)
for line in ${(f)"$(_call_program options ${(q)program} ${(q)words[1]} --help)"}; do
	[[ $line =~ '^  (   |(-[a-zA-Z]),) (--[a-z-]+)( ([A-Z][^ ]*))? *(.*)' ]] || continue
	case $match[5] in
	(PID*) action=_pids ;;
	(FORMAT) action='(text jsonl folded svg stacks html pprof otlp speedscope firefox callgrind)' ;;
	(KIND) action='(pyroscope otlp)' ;;
	(EVENT) action='{compadd cpu wall gc raise alloc malloc free $more; compadd -S "" -a prefixes}' ;;
	(FIELD) action='(file gem request sql pid thread gvl-holder)' ;;
	(ORDER) action='(self total)' ;;
	(HOW) action='(length total requests none)' ;;
	(USER) action=_users ;;
	(DIR) action='_files -/' ;;
	(FILE|DUMP|CAPTURE) action=_files ;;
	(*) action=' ' ;;
	esac
	line="[${${match[6]//\[/\\[}//\]/\\]}]${match[5]:+:${(L)match[5]//:/}:$action}"
	[[ -z $match[2] ]] || specs+=("*$match[2]${match[5]:++}$line")
	specs+=("*$match[3]${match[5]:+=}$line")
done

case $words[1] in
(dump|diff) specs+=('*:capture:_files') ;;
(heap) specs+=('1:question:(dump summary diff roots refs why valid)' '*:address or dump:_files' '--to[what references it]') ;;
esac
_arguments -s $specs '(- *)--help[show the options and examples]'
