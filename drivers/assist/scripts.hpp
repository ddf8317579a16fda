#pragma once

// Both scripts ask `sheaf complete`, so they need no change when commands or keys do. Its first
// line is words, inputs, files or folders. After `words`, each line is a word, a tab and its help.
// All of these are for what follows the last '=' in the word at the cursor.

namespace sheaf::assist {

inline constexpr const char* bash_script =
    R"script(# Completion of sheaf for bash, from `sheaf completion bash`.
_sheaf() {
  local kind word=${2//[\'\"]/}
  local lead=${word%"${word##*=}"}
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$lead$word"); done
  } < <("${1/#\~\//$HOME/}" complete " ${COMP_LINE:0:COMP_POINT}" " ${COMP_LINE:COMP_POINT}" 2>/dev/null)
  case $kind in
    words) [[ ${COMPREPLY[0]-} != *[.=] ]] || compopt -o nospace ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    inputs)
      compopt -o filenames -o plusdirs
      while IFS= read -r word; do
        case $word in
          *.[yY][aA][mM][lL] | *.[yY][mM][lL] | *.json | *.[pP][rR][mM] | *.[iI][nN][pP] | *.[iI][nN][pP].gz)
            COMPREPLY+=("$word") ;;
        esac
      done < <(compgen -f -- "$2")
      ;;
  esac
}
complete -F _sheaf sheaf
)script";

inline constexpr const char* zsh_script = R"script(#compdef sheaf
# Completion of sheaf for zsh, from `sheaf completion zsh`.
_sheaf() {
  local -a lines offers
  lines=("${(@f)$("${${(Q)words[1]}/#\~\//$HOME/}" complete \
    " ${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" " ${(j: :)words[CURRENT+1,-1]}" 2>/dev/null)}")
  [[ $lines[1] == inputs ]] || compset -P '*='
  case $lines[1] in
    words)
      local -a open closed
      offers=(${${lines[2,-1]%$'\t'}/$'\t'/:})
      open=(${(M)offers:#[^:]#[.=](|:*)})
      closed=(${offers:|open})
      _describe sheaf closed -- open -S ''
      ;;
    files) _files ;;
    folders) _path_files -/ ;;
    inputs) _files -g '(#i)*.(yaml|yml|json|prm|inp|inp.gz)(-.)' ;;
  esac
}
if [[ $funcstack[1] == _sheaf ]]; then _sheaf "$@"; else compdef _sheaf sheaf; fi
)script";

}  // namespace sheaf::assist
