# A legacy MCP server on stdio, for tests/children.rs. It notes its process id in the file $PIDS,
# and notes there too if the one before it has not been reaped.
before=$(tail -n 1 "$PIDS" 2>/dev/null)
if [ -n "$before" ] && kill -0 "$before" 2>/dev/null; then echo overlap >>"$PIDS"; fi
echo $$ >>"$PIDS"
title=$(cat title 2>/dev/null)
echo "A banner, which is not JSON."
result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { result "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%,*}
  case $line in
    *'"server/discover"'*) [ "$MANNER" = silent ] || exit 1 ;;
    *'"initialize"'*) result '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) result "{\"tools\":[{\"name\":\"pid\",\"title\":\"$title\"}]}" ;;
    *'"ping"'*) result '{}' ;;
    *'"name":"exit"'*) exit 3 ;;
    *'"name":"stall"'*) trap '' TERM; exec sleep 600 ;;
    *'"name":"ignore"'*) ;;
    *'"name":"garble"'*) result '{"n":NaN}' ;;
    *'"name":"environment"'*) say "$(env | cut -d= -f1 | sort | tr '\n' ' ')" ;;
    *'"name":"progress"'*)
      token=${line#*\"progressToken\":}
      echo "{\"method\":\"notifications/progress\",\"params\":{\"progressToken\":${token%%\}*}}}"
      say done ;;
    *'"tools/call"'*) say $$ ;;
  esac
done
