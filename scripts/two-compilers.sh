# shellcheck shell=bash disable=SC2034,SC2154
# Checks and measures a compiler with exported rules against the same one without them. The caller sets target, and out,
# a folder for the files. It defines `compiler_of SIDE`, which prints the program of the side "stock" or "patched", and
# `compile_with SIDE OBJECT SOURCE FLAG...`, which prints a line for each rewrite if it can.

bench=$root/bench/programs status=0

complain() {
  echo "$target: FAILED: $*"
  status=1
}

# Sets gcc to a folder with Debian's source of GCC, which holds zlib and libiberty too.
unpack_gcc() {
  gcc=$root/build/gcc/gcc-12.2.0
  [[ ! -d $gcc ]] || return 0
  install_packages gcc-12-source
  mkdir -p "$gcc.part"
  tar -xf "$(dpkg -L gcc-12-source | grep 'dfsg.tar.xz$')" -C "$gcc.part" --strip-components=1
  mv "$gcc.part" "$gcc"
}

# rules_in FILE...: the rules that these patterns or dumps name.
rules_in() { { grep -oh 'whittle applies [^;]*' "$@" || true; } | sort -u; }

object_of() { echo "$out/$1/$2/$(basename "$(dirname "$3")")-$(basename "$3" .c).o"; }

# compile SIDE LEVEL SOURCE: leaves an object and the rules that fired, or else the errors; unless they are up to date.
compile() {
  local object
  object=$(object_of "$@")
  [[ ! ($object.log -nt $(compiler_of "$1") && $object.log -nt $3) ]] || return 0
  rm -f "$object"
  compile_with "$1" "$object" "$3" "-$2" -w -I"$bench/runtime" -I"$newlib/libc/include" -I"$newlib/libm/common" \
    -I"$gcc/include" -I/usr/include/csmith -DNDEBUG \
    -D{__IEEE_LITTLE_ENDIAN,_IEEE_LIBM,__OBSOLETE_MATH,_LDBL_EQ_DBL,HAVE_STDLIB_H,HAVE_STRING_H,HAVE_LIMITS_H} \
    2>"$object.errors" | { grep '^whittle applies' || true; } >"$object.part" || true
  mv "$object.part" "$object.log"
}

# compile_all LEVEL SOURCE...
compile_all() {
  local side file
  for side in stock patched; do
    mkdir -p "$out/$side/$1"
    for file in "${@:2}"; do in_parallel compile "$side" "$1" "$file"; done
  done
  wait
  for file in "${@:2}"; do
    [[ ! -f $(object_of stock "$1" "$file") || -f $(object_of patched "$1" "$file") ]] ||
      complain "only the stock compiler takes $file at -$1"
  done
}

# rewrites_in LOG...
rewrites_in() {
  local log count changed=0
  for log; do cmp -s "${log%.log}" "$(sed 's|/patched/|/stock/|; s|\.log$||' <<<"$log")" || ((++changed)); done
  count=$(cat "$@" | wc -l)
  printf '%d files change' "$changed"
  ((count == 0)) || printf ', in %d rewrites by %d patterns' "$count" "$(rules_in "$@" | wc -l)"
}

code_bytes() { "${tools}size" -A "$@" | awk '$1 ~ /^\.text/ { sum += $2 } END { print sum + 0 }'; }

# measure TITLE SOURCE...: a file that does not compile for a bare machine is left out.
measure() {
  local file before=() after=()
  compile_all Os "${@:2}"
  for file in "${@:2}"; do
    [[ -f $(object_of patched Os "$file") ]] || continue
    before+=("$(object_of stock Os "$file")") after+=("$(object_of patched Os "$file")")
  done
  ((${#after[@]} > 0)) || { complain "nothing of $1 compiles" && return; }
  awk -v title="$target: $1, ${#after[@]} files" -v a="$(code_bytes "${before[@]}")" -v b="$(code_bytes "${after[@]}")" \
    -v rewrites="$(rewrites_in "${after[@]/%/.log}")" \
    'BEGIN { printf "%s: %d to %d bytes at -Os, %.2f%% smaller; %s\n", title, a, b, 100 * (a - b) / a, rewrites; exit b > a }' ||
    complain "the code grows"
}

check_size() {
  local others
  mapfile -t others < <(printf '%s\n' "$newlib"/libc/{stdlib,string,stdio,time,search,ctype}/*.c "$newlib"/libm/{math,common}/*.c |
    LC_ALL=C sort | awk 'NR % 2 == 0')
  measure "the half of newlib that was not mined, and bench/programs" "${others[@]}" "$bench"/*.c
  measure "zlib" "$gcc"/zlib/{adler32,compress,crc32,deflate,infback,inffast,inflate,inftrees,trees,uncompr,zutil}.c
  measure "libiberty" "$gcc"/libiberty/{argv,d-demangle,dyn-string,fibheap,hashtab,md5,rust-demangle,sha1,sort,splay-tree}.c
}

# output_of SIDE LEVEL SOURCE SECONDS [FILE...]: what the program prints, and its status.
output_of() {
  local object
  object=$(object_of "${@:1:3}")
  # In relaxing, GNU ld 2.40 fails on some of what GCC writes for RISC-V.
  "${link[@]}" -Wl,--no-relax "$out"/runtime/{start,check}.o "$object" -Wl,--start-group "${@:5}" "$out/runtime/libhelpers.a" -lgcc \
    -Wl,--end-group -o "$object.elf" 2>"$object.link" && timeout "$4" "${qemu[@]}" "$object.elf" && echo "status 0" || echo "status $?"
}

build_runtime() {
  mkdir -p "$out/runtime"
  (cd "$out/runtime" && "${cc[@]}" -O1 -I"$bench/runtime" -c "$bench"/runtime/*.[cS] "$root/tests/firmware/csmith/support.c" &&
    "${tools}ar" rcs libhelpers.a integers.o floats.o)
}

check_programs() {
  local level side file library objects before logs=() same=0
  build_runtime
  mapfile -t library < <(sed "s|^|$newlib/|" "$bench/newlib.txt")
  for level in Os O2; do
    compile_all "$level" "${library[@]}" "$bench"/*.c
    for side in stock patched; do
      mapfile -t objects < <(for file in "${library[@]}"; do object_of "$side" "$level" "$file"; done)
      rm -f "$out/$side/$level/libc.a" && "${tools}ar" rcs "$out/$side/$level/libc.a" "${objects[@]}"
    done
    logs+=("${objects[@]/%/.log}")
    for file in "$bench"/*.c; do
      logs+=("$(object_of patched "$level" "$file").log")
      before=$(output_of stock "$level" "$file" 20 "$out/stock/$level/libc.a")
      if [[ $before == *"status 0" && $(output_of patched "$level" "$file" 20 "$out/patched/$level/libc.a") == "$before" ]]; then
        ((++same))
      else
        complain "${file##*/} fails or prints something else at -$level"
      fi
    done
  done
  echo "$target: $same builds of bench/programs print the same; $(rewrites_in "${logs[@]}")"
}
