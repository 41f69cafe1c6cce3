/* The command line defines code_start and data_start. */
SECTIONS {
  .text code_start : { *(.vectors) *(.literal* .text*) }
  .data data_start : { *(.rodata* .srodata* .data*) __global_pointer$ = .; *(.sdata*) }
  .bss : { *(.sbss* .bss* COMMON) }
  /DISCARD/ : { *(.MIPS.abiflags .reginfo .eh_frame) }
}
