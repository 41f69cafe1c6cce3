# shellcheck shell=bash disable=SC2034
# How the scripts that run whole programs build them for each of the main targets.

main_targets=(pic32 rv32imac arm9 arm9-thumb esp8266 cortex-m4 rv32ec rv64gc)
at_once=$(nproc)

# use_target NAME sets: tools, the prefix of its binutils; cc; link, which links a bare program; and qemu.
use_target() {
  local flags=() link_flags=()
  case $1 in
    pic32)
      tools=mipsel-linux-gnu- qemu=(qemu-mipsel -cpu 4KEm)
      flags=(-march=m4k -msoft-float -mno-abicalls -fno-pic -G0) link_flags=(-no-pie '-Wl,--no-warn-mismatch')
      ;;
    rv32imac) tools=riscv64-unknown-elf- qemu=(qemu-riscv32 -cpu rv32) flags=(-march=rv32imac -mabi=ilp32) ;;
    arm9 | arm9-thumb)
      tools=arm-none-eabi- qemu=(qemu-arm -cpu arm946) flags=(-mcpu=arm946e-s -marm) link_flags=('-Wl,--use-blx')
      [[ $1 == arm9 ]] || flags[1]=-mthumb
      ;;
    rv32ec) tools=riscv64-unknown-elf- qemu=(qemu-riscv32 -cpu rv32) flags=(-march=rv32ec -mabi=ilp32e) ;;
    rv64gc) tools=riscv64-unknown-elf- qemu=(qemu-riscv64 -cpu rv64) flags=(-march=rv64gc -mabi=lp64d) ;;
    # QEMU has no user mode for the M profile.
    cortex-m3 | cortex-m4 | cortex-m23) tools=arm-none-eabi- qemu=(qemu-arm -cpu max) flags=("-mcpu=$1" -mthumb) ;;
    cortex-m4f | cortex-m7 | cortex-m33)
      tools=arm-none-eabi- qemu=(qemu-arm -cpu max) flags=("-mcpu=${1%f}" -mthumb -mfloat-abi=hard)
      ;;
    esp8266) tools=xtensa-lx106-elf- qemu=(qemu-xtensa -cpu lx106) ;;
    *)
      echo "unknown target '$1'; there are: ${main_targets[*]}, and the other Cortex-M targets from cortex-m3 on" >&2
      exit 2
      ;;
  esac
  cc=("${tools}gcc" "${flags[@]}" -ffreestanding)
  link=("${cc[@]}" "${link_flags[@]}" -nostdlib -static '-Wl,-e,_start,--build-id=none,--no-warn-rwx-segments')
}

# in_parallel COMMAND...: runs it in the background once fewer than $at_once others are running.
in_parallel() {
  while (($(jobs -pr | wc -l) >= at_once)); do wait -n || true; done
  "$@" &
}

# Builds whittle, unless $whittle names one.
need_whittle() {
  [[ -z ${whittle:-} ]] || return 0
  install_to_test
  build release build whittle
  whittle=${root:?}/build/whittle
}

# compile_with_facts OUTPUT.s ARGUMENT...: as -S, but the assembly ends with the facts that the wrapper collects from GCC.
compile_with_facts() {
  WHITTLE_CACHE=${1%.s}.cache WHITTLE_CONFIG=/dev/null WHITTLE_FLAGS="--skip '*'" \
    "${cc[@]}" -B"$("$whittle" wrapper)" -save-temps=obj -c -o "${1%.s}.o" "${@:2}" && rm -rf "${1%.s}".{cache,i,o}
}

# Sets newlib to a folder that holds its libc and libm.
unpack_newlib() {
  newlib=${root:?}/build/programs/newlib
  [[ ! -d $newlib ]] || return 0
  install_packages newlib-source
  mkdir -p "$newlib.part"
  tar -xf /usr/src/newlib/newlib-*.tar.xz -C "$newlib.part" --strip-components=2 --wildcards '*/newlib/lib[cm]'
  mv "$newlib.part" "$newlib"
}
