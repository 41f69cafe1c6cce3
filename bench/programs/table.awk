# Makes a table of the figures of scripts/programs. The status is 1 if a program's output differs.

function change(before, after) { return before ? sprintf("%+.2f%%", 100 * (after / before - 1)) : "-" }
function pair(before, after) { return sprintf("%8d %8d %8s", before, after, change(before, after)) }

function add(kind, before, after) {
  sum_before[kind] += before
  sum_after[kind] += after
  if (before && after) { logs[kind] += log(after / before); count[kind]++ }
}
function total(kind) { return pair(sum_before[kind], sum_after[kind]) }
function mean(kind) { return change(count[kind] > 0, count[kind] ? exp(logs[kind] / count[kind]) : 0) }

BEGIN {
  row = "%-15s %26s  %26s  %26s  %26s  %s\n"
  printf "%s\n" row, title, "", "bytes of code in objects", "bytes of the linked image", "simulated cycles",
    "in empty or annulled slots", "QEMU"
}
$1 == "object" { add("object", $3, $4); before[$2] = $3; after[$2] = $4; instructions += $5 }
$1 == "worse" { worse = worse sprintf("  %s: %d -> %d\n", $2, $3, $4) }
$1 == "program" {
  add("image", $3, $4); add("cycles", $5, $6); add("slots", $7, $8)
  printf row, $2, pair(before[$2], after[$2]), pair($3, $4), pair($5, $6), pair($7, $8), $9
  if ($9 != "same") status = 1
  delete before[$2]
}
END {
  for (name in before) add("newlib", before[name], after[name])
  if (count["newlib"]) printf "%-15s %26s\n", "newlib, " count["newlib"] " files", total("newlib")
  printf row, "in all", total("object"), total("image"), total("cycles"), total("slots"), instructions " instructions"
  printf row, "geometric mean", mean("object"), mean("image"), mean("cycles"), mean("slots"), ""
  printf "functions that got worse:%s\n", worse ? "\n" worse : " none\n"
  exit status
}
