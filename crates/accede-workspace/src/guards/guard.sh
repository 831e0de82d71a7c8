name=@NAME@ accede=@ACCEDE@ earlier=@EARLIER@
agent="@AGENT@" session="@SESSION@"
[ -n "$earlier" ] && [ -x "$earlier/$name" ] && next=$earlier/$name || next=

# A person, and accede's own git commands, are never asked anything.
case ${agent:+agent}:$ACCEDE_INTERNAL:$name:$1 in
  agent::pre-push:* | agent::reference-transaction:prepared) ;;
  *) [ -z "$next" ] || exec "$next" "$@"; exit 0 ;;
esac

# An agent that was last allowed to commit on this branch still is, while the tree's lock is unchanged.
directory=${GIT_DIR:-.git} branch= pass= holder= head= input= ask=
if [ -f "$directory/accede-pass" ] && [ -f "$directory/accede-holder" ]; then
  read -r branch pass <"$directory/accede-pass"
  read -r holder <"$directory/accede-holder"
  read -r head <"$directory/HEAD"
  [ "$pass" = "=$agent $session $holder" ] || branch=
fi
while read -r one two reference four; do
  input="$input$one $two $reference${four:+ $four}
"
  case $name:$reference in
    pre-push:refs/heads/*) ask=yes ;;
    pre-push:*) ;;
    *:refs/heads/*) case $reference:$two in "$branch":*[!0]*) ;; *) ask=yes ;; esac ;;
    *:HEAD) case ${branch:+known}:$head in known:"ref: $branch" | known:[0-9a-f]*) ;; *) ask=yes ;; esac ;;
    *:ORIG_HEAD | *:refs/stash) ask=yes ;;
  esac
done

[ -x "$accede" ] || accede=$(command -v accede)
if [ -n "$ask" ] && [ -n "$accede" ]; then
  printf %s "$input" | ([ -e .git ] || cd "$directory"; "$accede" guard $name $PPID "=$agent $session") || exit 1
fi
[ -z "$next" ] || printf %s "$input" | "$next" "$@"
