# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2207
# Completion for bash. Commands and options come from --help, so they are never out of date.

# _rprofctl_values NAME: completes a value that --help calls NAME.
_rprofctl_values() {
	local words

	case $1 in
	PID*) words=$(command pgrep -f 'ruby|puma|unicorn|sidekiq|rails' 2>/dev/null) ;;
	FORMAT) words='text jsonl folded svg stacks html pprof otlp speedscope firefox callgrind' ;;
	KIND) words='pyroscope otlp' ;;
	EVENT)
		words='cpu wall gc raise alloc malloc free method: uprobe: kprobe:'
		[[ ${COMP_WORDS[1]} != trace ]] || words+=' request'
		;;
	FIELD) words='file gem request sql pid thread gvl-holder' ;;
	ORDER) words='self total' ;;
	HOW) words='length total requests none' ;;
	USER) words=$(compgen -u) ;;
	DIR) _filedir -d ;;
	FILE | DUMP | CAPTURE) _filedir ;;
	esac
	COMPREPLY+=($(compgen -W "$words" -- "$cur"))
	[[ ${COMPREPLY[0]} != *: ]] || compopt -o nospace
}

_rprofctl() {
	local cur prev words cword split i line help options=--help
	local command='^  ([a-z]+) .* [a-z]' option='^  (   |(-[a-zA-Z]),) (--[a-z-]+)( ([A-Z][^ ]*))?'

	_init_completion -s || return
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		while IFS= read -r line; do
			[[ ! $line =~ $command ]] || options+=" ${BASH_REMATCH[1]}"
		done < <("$1" --help 2>/dev/null)
		COMPREPLY=($(compgen -W "$options --version" -- "$cur"))
		return
	fi

	help=$("$1" "${words[1]}" --help 2>/dev/null)
	while IFS= read -r line; do
		[[ $line =~ $option ]] || continue
		options+=" ${BASH_REMATCH[3]}"
		if [[ ${BASH_REMATCH[5]} &&
			($prev == "${BASH_REMATCH[2]}" || $prev == "${BASH_REMATCH[3]}") ]]; then
			_rprofctl_values "${BASH_REMATCH[5]}"
			return
		fi
	done <<<"$help"
	[[ $split != true ]] || return
	[[ ${words[1]} != heap ]] || options+=' --to'

	if [[ $cur != -* && (${words[1]} == @(dump|diff) ||
		($cword -gt 2 && ${words[*]:1:2} == 'heap diff')) ]]; then
		_filedir
	elif [[ $cur != -* && ${words[1]} == heap && $cword == 2 ]]; then
		COMPREPLY=($(compgen -W 'dump summary diff roots refs why valid' -- "$cur"))
	else
		COMPREPLY=($(compgen -W "$options" -- "$cur"))
	fi
}

complete -F _rprofctl rprofctl
