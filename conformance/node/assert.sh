# shellcheck shell=bash
# Each of these returns 1 with a reason, which ends the run.

say() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

fail() {
  echo "FAILED: $*" >&2
  return 1
}

# prints TEXT COMMAND...: it succeeds, and prints exactly that.
prints() {
  local output
  output=$("${@:2}") || fail "${*:2}: exit code $?" || return
  [[ $output == "$1" ]] || fail "${*:2}: printed '$output', not '$1'"
}

# mentions TEXT COMMAND...: it succeeds, and prints that among the rest.
mentions() {
  local output
  output=$("${@:2}") || fail "${*:2}: exit code $?" || return
  [[ $output == *"$1"* ]] || fail "${*:2}: printed no '$1' in '${output:0:2000}'"
}

# fails_with CODE TEXT COMMAND...
fails_with() {
  local output code=0
  output=$("${@:3}" 2>&1) || code=$?
  [[ $code == "$1" && $output == *"$2"* ]] || fail "${*:3}: exit code $code and '$output', not $1 and '$2'"
}

# Seconds for any one step, on an emulated core of a busy machine.
patience=420

# eventually COMMAND...
eventually() {
  local deadline=$((SECONDS + patience)) output
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "after $patience s, $*: $output" || return
    sleep 3
  done
}
