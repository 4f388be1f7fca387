# Completion for porel and simulador.  Commands and flags come from --help, so they cannot go stale.

_porel_commands() {
  "$1" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
}

_porel_flags() {
  "$@" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p'
}

_porel() {
  local program=$1 current=$2 previous=$3 word words='' commands='' chosen=()

  if [[ $program != *simulador ]]; then
    commands=$(_porel_commands "$program")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
      grep -qxF -e "$word" <<<"$commands" && chosen+=("$word")
    done
  fi

  if [[ $previous == --host ]]; then
    words='process fiber'
  elif [[ $current == -* ]]; then
    words=$(_porel_flags "$program" "${chosen[@]: -1}"; _porel_flags "$program" "${chosen[@]:0:1}")
  elif ((${#chosen[@]} == 0)); then
    words=$commands
  elif [[ ${chosen[*]} =~ ^(sweep|explore|shrink)$ && $previous != -* ]]; then
    words='run replay names clearinghouse'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}

complete -o default -F _porel porel simulador
